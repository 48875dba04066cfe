#include "commands/slowlog.h"

#include "base/setting.h"
#include "commands/command_stats.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "commands/redact.h"

#define COMMAND_GROUP "server"

SETTING(threshold_us, .name = "slowlog-log-slower-than",
        .alias = "commandlog-execution-slower-than", .kind = SETTING_INTEGER, .initial = "10000",
        .min = -1, .max = INT64_MAX,
        .summary = "The microseconds from which a command is logged as slow; -1 logs none.");

SETTING(max_entries, .name = "slowlog-max-len", .alias = "commandlog-slow-execution-max-len",
        .kind = SETTING_INTEGER, .initial = "128", .min = 0, .max = INT64_MAX,
        .summary = "How many slow commands are remembered.");

SETTING(max_args, .name = "slowlog-entry-max-argc", .kind = SETTING_INTEGER, .initial = "32",
        .min = 2, .max = INT32_MAX, .summary = "How many arguments of a slow command are kept.");

SETTING(max_arg_bytes, .name = "slowlog-entry-max-string-len", .kind = SETTING_BYTES,
        .initial = "128", .min = 1, .max = INT64_MAX,
        .summary = "How many bytes of each argument of a slow command are kept.");

typedef struct SlowEntry {
    Link link;
    int64_t id, at_seconds, duration_us;
    Buffer details; // The arguments, address and name, as RESP that suits both protocols.
} SlowEntry;

struct Slowlog {
    Lock lock;
    Link entries; // The oldest first.
    int64_t count, next_id;
    int64_t logged, logged_total_ns, logged_max_ns; // For INFO.
};

Slowlog *slowlog_new() {
    Slowlog *log = mem_zalloc(sizeof *log);
    link_init(&log->entries);
    return log;
}

static void trim(Slowlog *log, int64_t count) {
    for (Link *link = log->entries.next; log->count > count; log->count--) {
        SlowEntry *oldest = CONTAINER_OF(link, SlowEntry, link);
        link = link->next;
        link_remove(&oldest->link);
        buffer_free(&oldest->details);
        mem_free(oldest);
    }
}

void slowlog_free(Slowlog *log) {
    trim(log, 0);
    mem_free(log);
}

int64_t slowlog_threshold_ns() {
    int64_t us = setting_number(&threshold_us);
    return us < 0 || us > NEVER / 1000 ? NEVER : us * 1000;
}

static void write_args(RespWriter out, const Slice *args, size_t count) {
    size_t shown = MIN(count, (size_t)setting_number(&max_args));
    size_t bytes_max = (size_t)setting_number(&max_arg_bytes);
    Buffer text = {};
    resp_array(out, shown);
    for (size_t i = 0; i < shown; i++) {
        text.size = 0;
        if (shown < count && i == shown - 1) {
            buffer_printf(&text, "... (%zu more arguments)", count - i);
        } else {
            buffer_append(&text, slice_prefix(args[i], bytes_max));
            if (args[i].size > bytes_max)
                buffer_printf(&text, "... (%zu more bytes)", args[i].size - bytes_max);
        }
        resp_bulk(out, buffer_slice(&text));
    }
    buffer_free(&text);
}

static SlowEntry *entry_new(const Call *call, int64_t duration_ns) {
    SlowEntry *entry = mem_alloc(sizeof *entry);
    *entry = (SlowEntry){.at_seconds = call->now_ms / 1000, .duration_us = duration_ns / 1000};
    RespWriter out = {.buffer = &entry->details};
    Slices copy = {};
    write_args(out, command_redacted(call->command, call->args, call->arg_count, &copy),
               call->arg_count);
    vector_free(&copy);
    resp_bulk(out, slice_of(session_address(call->session, call->executor)));
    resp_bulk(out, slice_of(call->session->name ? call->session->name : ""));
    return entry;
}

void slowlog_consider(const Call *call, int64_t duration_ns) {
    if (LIKELY(duration_ns < slowlog_threshold_ns())) return;
    if (call->executor->engine->obstacles & OBSTACLE_LOADING) return;
    command_stats_add_logged(call, duration_ns);
    SlowEntry *entry = entry_new(call, duration_ns);
    Slowlog *log = call->executor->engine->slowlog;
    lock_acquire(&log->lock);
    entry->id = log->next_id++;
    link_append(&log->entries, &entry->link);
    log->count++;
    trim(log, setting_number(&max_entries));
    log->logged++;
    log->logged_total_ns += duration_ns;
    log->logged_max_ns = MAX(log->logged_max_ns, duration_ns);
    lock_release(&log->lock);
}

// For a command. It also applies a limit that has been lowered.
static Slowlog *lock_log(const Call *call) {
    Slowlog *log = call->executor->engine->slowlog;
    lock_acquire(&log->lock);
    trim(log, setting_number(&max_entries));
    return log;
}

constexpr int ANY_TIME = CMD_ADMIN | CMD_LOADING | CMD_STALE;

CONTAINER(slowlog, .since = "2.2.12", .summary = "Reads the log of slow commands.");
HELP_SUBCOMMAND(slowlog, 0);

SUBCOMMAND(slowlog, get, .arity = -2, .flags = ANY_TIME,
           .tips = "request_policy:all_nodes nondeterministic_output", .since = "2.2.12",
           .syntax = "[count]", .summary = "Gives the latest slow commands, the newest first.");

static Replied cmd_slowlog_get(Call *call) {
    if (call->arg_count > 3) return reply_subcommand_syntax(call);
    int64_t count = 10;
    if (call->arg_count == 3 &&
        !arg_int64_between(call, 2, -1, INT64_MAX,
                           "ERR count should be greater than or equal to -1", &count))
        return REPLIED;
    Slowlog *log = lock_log(call);
    if (count < 0 || count > log->count) count = log->count;
    reply_array(call, (size_t)count);
    for (const Link *link = log->entries.previous; count > 0; link = link->previous, count--) {
        const SlowEntry *entry = CONTAINER_OF(link, SlowEntry, link);
        reply_array(call, 6);
        reply_int(call, entry->id);
        reply_int(call, entry->at_seconds);
        reply_int(call, entry->duration_us);
        buffer_append(call->out.buffer, buffer_slice(&entry->details));
    }
    lock_release(&log->lock);
    return REPLIED;
}

SUBCOMMAND(slowlog, len, .arity = 2, .flags = ANY_TIME,
           .tips = "request_policy:all_nodes response_policy:agg_sum nondeterministic_output",
           .since = "2.2.12", .summary = "Counts the commands in the slow log.");

static Replied cmd_slowlog_len(Call *call) {
    Slowlog *log = lock_log(call);
    int64_t count = log->count;
    lock_release(&log->lock);
    return reply_int(call, count);
}

SUBCOMMAND(slowlog, reset, .arity = 2, .flags = ANY_TIME,
           .tips = "request_policy:all_nodes response_policy:all_succeeded", .since = "2.2.12",
           .summary = "Empties the slow log.");

static Replied cmd_slowlog_reset(Call *call) {
    Slowlog *log = lock_log(call);
    trim(log, 0);
    lock_release(&log->lock);
    return reply_ok(call);
}

INFO_FIELDS(slowlog, INFO_STATS) {
    const Slowlog *log = executor->engine->slowlog;
    info_int(out, "slowlog_commands_count", log->logged);
    info_real(out, "slowlog_commands_time_ms_max", (double)log->logged_max_ns / 1e6);
    info_real(out, "slowlog_commands_time_ms_sum", (double)log->logged_total_ns / 1e6);
}

INFO_RESET(slowlog) {
    Slowlog *log = executor->engine->slowlog;
    log->logged = log->logged_total_ns = log->logged_max_ns = 0;
}
