#include "commands/acl_log.h"

#include "base/setting.h"
#include "commands/info.h"
#include "commands/reply.h"

// A denial is a repeat of a like one that is among the last few and no older than this.
constexpr int REPEAT_ENTRIES = 10;
constexpr int REPEAT_MS = 60000;

// Anyone can make entries, so names are cut.
constexpr int NAME_MAX_BYTES = 1024;

SETTING(length_max, .name = "acllog-max-len", .kind = SETTING_INTEGER, .initial = "128", .min = 0,
        .max = INT64_MAX, .summary = "How many entries ACL LOG keeps.");

static const struct {
    const char *reason, *info_field;
} kinds[DENIAL_KINDS] = {
    [DENIED_COMMAND] = {"command", "acl_access_denied_cmd"},
    [DENIED_KEY] = {"key", "acl_access_denied_key"},
    [DENIED_CHANNEL] = {"channel", "acl_access_denied_channel"},
    [DENIED_AUTH] = {"auth", "acl_access_denied_auth"},
    [DENIED_TLS_CERT] = {"tls-cert", "acl_access_denied_tls_cert"},
};

static_assert(DENIAL_KINDS == COUNT_OF((Stats){}.denials), "a counter for each kind");

typedef struct LogEntry {
    Link link;
    AclEvent event; // Owns its names.
    Buffer client;
    int64_t id, count, created_ms, updated_ms;
} LogEntry;

struct AclLog {
    Lock lock;
    Link entries; // Oldest first.
    size_t count;
    int64_t next_id;
    DescribeClient *describe_client;
};

static LogEntry *entry_at(Link *link) { return CONTAINER_OF(link, LogEntry, link); }

AclLog *acl_log_new(DescribeClient *describe_client) {
    AclLog *log = mem_zalloc(sizeof *log);
    link_init(&log->entries);
    log->describe_client = describe_client;
    return log;
}

static void trim(AclLog *log, size_t count) {
    for (; log->count > count; log->count--) {
        LogEntry *oldest = entry_at(log->entries.next);
        link_remove(&oldest->link);
        mem_free((char *)oldest->event.object.data);
        mem_free((char *)oldest->event.user_name.data);
        buffer_free(&oldest->client);
        mem_free(oldest);
    }
}

void acl_log_clear(AclLog *log) { trim(log, 0); }

void acl_log_free(AclLog *log) {
    acl_log_clear(log);
    mem_free(log);
}

static LogEntry *find_repeat(AclLog *log, const AclEvent *event, int64_t now_ms) {
    Link *link = log->entries.previous;
    for (int i = 0; i < REPEAT_ENTRIES && link != &log->entries; i++, link = link->previous) {
        LogEntry *entry = entry_at(link);
        const AclEvent *old = &entry->event;
        if (old->kind == event->kind && strcmp(old->context, event->context) == 0 &&
            slice_equal(old->object, event->object) &&
            slice_equal(old->user_name, event->user_name) &&
            now_ms - entry->updated_ms <= REPEAT_MS)
            return entry;
    }
    return nullptr;
}

static LogEntry *entry_new(AclLog *log, AclEvent event, int64_t now_ms) {
    event.object.data = mem_copy_text(event.object);
    event.user_name.data = mem_copy_text(event.user_name);
    LogEntry *entry = mem_alloc(sizeof *entry);
    *entry = (LogEntry){.event = event, .id = log->next_id++, .created_ms = now_ms};
    link_init(&entry->link);
    log->count++;
    return entry;
}

void acl_log_add(AclLog *log, const Call *call, AclEvent event) {
    call->executor->stats.denials[event.kind]++;
    event.object = slice_prefix(event.object, NAME_MAX_BYTES);
    event.user_name = slice_prefix(event.user_name, NAME_MAX_BYTES);
    Buffer client = {};
    log->describe_client(call->session, &client);
    if (client.size > 0) client.size--; // The line's end.

    lock_acquire(&log->lock);
    LogEntry *entry = find_repeat(log, &event, call->now_ms);
    if (!entry) entry = entry_new(log, event, call->now_ms);
    entry->count++;
    entry->updated_ms = call->now_ms;
    buffer_free(&entry->client);
    entry->client = client;
    link_remove(&entry->link);
    link_append(&log->entries, &entry->link);
    trim(log, (size_t)setting_number(&length_max));
    lock_release(&log->lock);
}

static void reply_entry(Call *call, const LogEntry *entry) {
    reply_map(call, 10);
    reply_named_int(call, "count", entry->count);
    reply_text(call, "reason"), reply_text(call, kinds[entry->event.kind].reason);
    reply_text(call, "context"), reply_text(call, entry->event.context);
    reply_text(call, "object"), reply_bulk(call, entry->event.object);
    reply_text(call, "username"), reply_bulk(call, entry->event.user_name);
    reply_text(call, "age-seconds");
    reply_double(call, (double)MAX(call->now_ms - entry->updated_ms, 0) / 1000);
    reply_text(call, "client-info"), reply_bulk(call, buffer_slice(&entry->client));
    reply_named_int(call, "entry-id", entry->id);
    reply_named_int(call, "timestamp-created", entry->created_ms);
    reply_named_int(call, "timestamp-last-updated", entry->updated_ms);
}

Replied acl_log_reply(AclLog *log, Call *call, size_t count_max) {
    size_t count = MIN(count_max, log->count);
    reply_array(call, count);
    for (Link *link = log->entries.previous; count > 0; count--, link = link->previous)
        reply_entry(call, entry_at(link));
    return REPLIED;
}

INFO_FIELDS(denials, INFO_STATS) {
    for (DenialKind kind = 0; kind < DENIAL_KINDS; kind++) {
        int64_t total = 0;
        VECTOR_EACH (&executor->engine->executors, each) total += (*each)->stats.denials[kind];
        info_int(out, kinds[kind].info_field, total);
    }
}
