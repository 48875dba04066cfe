// XGROUP: making and removing consumer groups and their consumers.
#include "commands/stream.h"
#include "store/reaper.h"

CONTAINER(xgroup, .since = "5.0.0", .summary = "Manages the consumer groups of a stream.");
HELP_SUBCOMMAND(xgroup, ACL_STREAM);

constexpr int KEY_INDEX = 2;
constexpr int GROUP_INDEX = 3;
constexpr int ID_INDEX = 4;
constexpr int CONSUMER_INDEX = 4;
constexpr int OPTIONS_INDEX = 5;

static Replied reply_no_key(Call *call) {
    return reply_error(call, "ERR The XGROUP subcommand requires the key to exist. Note that for "
                             "CREATE you may want to use the MKSTREAM option to create an empty "
                             "stream automatically.");
}

static bool open_group(Call *call, OpenGroup *open) {
    if (!arg_group(call, KEY_INDEX, open)) return false;
    if (!open->stream) reply_no_key(call);
    else if (!open->group) reply_no_group(call, KEY_INDEX);
    return open->group;
}

// `makes_stream` is null where MKSTREAM is no option.
static bool parse_options(Call *call, int64_t *read_count, bool *makes_stream) {
    *read_count = STREAM_UNKNOWN;
    for (size_t i = OPTIONS_INDEX; i < call->arg_count; i++) {
        if (makes_stream && arg_is(call, i, "MKSTREAM")) {
            *makes_stream = true;
            continue;
        }
        if (!arg_is(call, i, "ENTRIESREAD") || ++i == call->arg_count)
            return reply_subcommand_syntax(call), false;
        if (!arg_int64(call, i, read_count)) return false;
        if (*read_count < STREAM_UNKNOWN)
            return refuse(call, "ERR value for ENTRIESREAD must be positive or -1");
    }
    return true;
}

// A count is cut down to the entries that were ever added. Valkey would keep it as it was sent.
static void journal_cut_count(Call *call, const StreamGroup *group, int64_t sent_count) {
    if (group->read_count == sent_count) return;
    call_journal(call, call->args, call->arg_count);
    JOURNAL(call, SLICE("XGROUP"), SLICE("SETID"), arg(call, KEY_INDEX), group->name,
            slice_from_stream_id(&(StreamIdText){}, group->last_id), SLICE("ENTRIESREAD"),
            slice_from_int64(&(Digits){}, group->read_count));
}

SUBCOMMAND(xgroup, create, .arity = -5, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_STREAM,
           .keys = {KEY_AT(KEY_INDEX, KEY_RW | KEY_INSERT)}, .since = "5.0.0",
           .syntax = "key group <id|$> [MKSTREAM] [ENTRIESREAD entriesread]",
           .summary = "Makes a group that will read the entries after an ID.");

static Replied cmd_xgroup_create(Call *call) {
    constexpr int ARGS_MAX = OPTIONS_INDEX + 3;
    int64_t read_count;
    bool makes_stream = false;
    OpenGroup open;
    if (!parse_options(call, &read_count, &makes_stream)) return REPLIED;
    if (!arg_group(call, KEY_INDEX, &open)) return REPLIED;
    if (!open.stream && !makes_stream) return reply_no_key(call);
    if (call->arg_count > ARGS_MAX) return reply_subcommand_syntax(call);
    StreamId id = open.stream ? open.stream->last_id : 0;
    if (!arg_is(call, ID_INDEX, "$") && !arg_stream_id(call, ID_INDEX, &id)) return REPLIED;
    if (open.group) return reply_error(call, "BUSYGROUP Consumer Group name already exists");

    Stream *stream = open.stream ? open.stream : key_create_stream(call, open.key);
    int64_t cut_count = MIN(read_count, (int64_t)stream->added_count);
    StreamGroup *group = stream_group_add(stream, arg(call, GROUP_INDEX), id, cut_count);
    journal_cut_count(call, group, read_count);
    if (open.stream) stream_state_changed(call, open.key, "xgroup-create");
    else key_changed(call, open.key, NOTIFY_STREAM, "xgroup-create");
    return reply_ok(call);
}

SUBCOMMAND(xgroup, setid, .arity = -5, .flags = CMD_WRITE, .acl = ACL_STREAM,
           .keys = {KEY_AT(KEY_INDEX, KEY_RW | KEY_UPDATE)}, .since = "5.0.0",
           .syntax = "key group <id|$> [ENTRIESREAD entriesread]",
           .summary = "Moves a group, so that it next reads the entries after an ID.");

static Replied cmd_xgroup_setid(Call *call) {
    constexpr int ARGS_MAX = OPTIONS_INDEX + 2;
    int64_t read_count;
    OpenGroup open;
    if (!parse_options(call, &read_count, nullptr) || !open_group(call, &open)) return REPLIED;
    if (call->arg_count > ARGS_MAX) return reply_subcommand_syntax(call);
    StreamId id = open.stream->last_id;
    if (!arg_is(call, ID_INDEX, "$") && !arg_stream_position(call, ID_INDEX, &id)) return REPLIED;

    open.group->last_id = id;
    open.group->read_count = MIN(read_count, (int64_t)open.stream->added_count);
    journal_cut_count(call, open.group, read_count);
    stream_state_changed(call, open.key, "xgroup-setid");
    stream_wake_readers(call, open.key);
    return reply_ok(call);
}

SUBCOMMAND(xgroup, destroy, .arity = 4, .flags = CMD_WRITE, .acl = ACL_STREAM,
           .keys = {KEY_AT(KEY_INDEX, KEY_RW | KEY_DELETE)}, .since = "5.0.0",
           .syntax = "key group", .summary = "Removes a group with its pending entries.");

static Replied cmd_xgroup_destroy(Call *call) {
    constexpr int FREED_AT_ONCE_MAX = 1000; // Pending entries.
    OpenGroup open;
    if (!arg_group(call, KEY_INDEX, &open)) return REPLIED;
    if (!open.stream) return reply_no_key(call);
    if (!open.group) return reply_int(call, 0);
    stream_group_detach(open.group);
    if (open.group->pending.count <= FREED_AT_ONCE_MAX) stream_group_free(open.group);
    else reaper_add(call->executor->engine->reaper, stream_group_free, open.group);
    stream_state_changed(call, open.key, "xgroup-destroy");
    stream_wake_readers(call, open.key);
    return reply_int(call, 1);
}

SUBCOMMAND(xgroup, createconsumer, .arity = 5, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_STREAM,
           .keys = {KEY_AT(KEY_INDEX, KEY_RW | KEY_INSERT)}, .since = "6.2.0",
           .syntax = "key group consumer", .summary = "Adds a consumer to a group.");

static Replied cmd_xgroup_createconsumer(Call *call) {
    OpenGroup open;
    if (!open_group(call, &open)) return REPLIED;
    bool is_new = stream_consumer_add(open.group, arg(call, CONSUMER_INDEX), call->now_ms);
    if (is_new) stream_state_changed(call, open.key, "xgroup-createconsumer");
    return reply_int(call, is_new);
}

SUBCOMMAND(xgroup, delconsumer, .arity = 5, .flags = CMD_WRITE, .acl = ACL_STREAM,
           .keys = {KEY_AT(KEY_INDEX, KEY_RW | KEY_DELETE)}, .since = "5.0.0",
           .syntax = "key group consumer",
           .summary = "Removes a consumer with its pending entries, and counts those.");

static Replied cmd_xgroup_delconsumer(Call *call) {
    OpenGroup open;
    if (!open_group(call, &open)) return REPLIED;
    StreamConsumer *consumer = stream_consumer_find(open.group, arg(call, CONSUMER_INDEX));
    if (!consumer) return reply_int(call, 0);
    size_t pending_count = consumer->pending.count;
    stream_consumer_remove(open.group, consumer);
    stream_state_changed(call, open.key, "xgroup-delconsumer");
    return reply_int(call, (int64_t)pending_count);
}
