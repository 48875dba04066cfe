// XINFO: the state of a stream, its groups and their consumers.
#include "commands/stream.h"
#include "types/stream_dedup.h"
#include "types/stream_lag.h"

CONTAINER(xinfo, .since = "5.0.0", .summary = "Describes streams, their groups and consumers.");
HELP_SUBCOMMAND(xinfo, ACL_STREAM);

constexpr int KEY_INDEX = 2;

static void field_count(Call *call, const char *name, uint64_t count) {
    reply_named_int(call, name, (int64_t)count);
}

static void field_if_known(Call *call, const char *name, int64_t value) {
    reply_text(call, name);
    if (value == STREAM_UNKNOWN) reply_null(call);
    else reply_int(call, value);
}

static void field_id(Call *call, const char *name, StreamId id) {
    reply_text(call, name);
    reply_stream_id(call, id);
}

static void field_name(Call *call, Slice name) {
    reply_text(call, "name");
    reply_bulk(call, name);
}

constexpr int POSITION_FIELDS = 3;

static void position_fields(Call *call, const StreamGroup *group) {
    field_id(call, "last-delivered-id", group->last_id);
    field_if_known(call, "entries-read", group->read_count);
    field_if_known(call, "lag", stream_group_lag(group));
}

SUBCOMMAND(xinfo, consumers, .arity = 4, .flags = CMD_READONLY, .acl = ACL_STREAM,
           .keys = {KEY_AT(KEY_INDEX, KEY_READS)}, .tips = "nondeterministic_output",
           .since = "5.0.0", .syntax = "key group",
           .summary = "Lists a group's consumers, with their pending counts and idle times.");

static Replied cmd_xinfo_consumers(Call *call) {
    OpenGroup open;
    if (!arg_group(call, KEY_INDEX, &open)) return REPLIED;
    if (!open.stream) return reply_error(call, ERR_NO_SUCH_KEY);
    if (!open.group) return reply_no_group(call, KEY_INDEX);

    StreamConsumers consumers = stream_consumers_by_name(open.group);
    reply_array(call, consumers.count);
    VECTOR_EACH (&consumers, each) {
        const StreamConsumer *consumer = *each;
        bool was_active = consumer->active_ms != STREAM_UNKNOWN;
        reply_map(call, 4);
        field_name(call, consumer->name);
        field_count(call, "pending", consumer->pending.count);
        reply_named_int(call, "idle", MAX(call->now_ms - consumer->seen_ms, 0));
        reply_named_int(call, "inactive",
                        was_active ? MAX(call->now_ms - consumer->active_ms, 0) : STREAM_UNKNOWN);
    }
    vector_free(&consumers);
    return REPLIED;
}

SUBCOMMAND(xinfo, groups, .arity = 3, .flags = CMD_READONLY, .acl = ACL_STREAM,
           .keys = {KEY_AT(KEY_INDEX, KEY_READS)}, .since = "5.0.0", .syntax = "key",
           .summary = "Lists a stream's groups, with their positions and lag.");

static Replied cmd_xinfo_groups(Call *call) {
    Stream *stream;
    if (!key_existing_stream(call, arg_key(call, KEY_INDEX), &stream)) return REPLIED;
    StreamGroups groups = stream_groups_by_name(stream);
    reply_array(call, groups.count);
    VECTOR_EACH (&groups, each) {
        const StreamGroup *group = *each;
        reply_map(call, 3 + POSITION_FIELDS);
        field_name(call, group->name);
        field_count(call, "consumers", table_count(&group->consumers));
        field_count(call, "pending", group->pending.count);
        position_fields(call, group);
    }
    vector_free(&groups);
    return REPLIED;
}

constexpr int STREAM_FIELDS = 13;

static void stream_fields(Call *call, const Stream *stream) {
    StreamDedupCounts tracked = stream_dedup_count(stream, call->now_ms);
    field_count(call, "length", stream->length);
    // Redis keeps its runs in a radix tree. Here these are the runs, and those with their root.
    field_count(call, "radix-tree-keys", stream->runs.count);
    field_count(call, "radix-tree-nodes", stream->runs.count + 1);
    field_id(call, "last-generated-id", stream->last_id);
    field_id(call, "max-deleted-entry-id", stream->max_deleted_id);
    field_count(call, "entries-added", stream->added_count);
    field_id(call, "recorded-first-entry-id", stream_first_id(stream));
    field_count(call, "idmp-duration", stream->dedup_duration_s);
    field_count(call, "idmp-maxsize", stream->dedup_max_count);
    field_count(call, "pids-tracked", tracked.producers);
    field_count(call, "iids-tracked", tracked.records);
    field_count(call, "iids-added", stream->dedup ? stream->dedup->added_count : 0);
    field_count(call, "iids-duplicates", stream->dedup ? stream->dedup->duplicate_count : 0);
}

static void field_entry(Call *call, const char *name, const Stream *stream, StreamId id) {
    StreamEntry entry;
    reply_text(call, name);
    if (stream_find(stream, id, &entry)) reply_stream_entry(call, &entry);
    else reply_null(call);
}

static Replied reply_brief(Call *call, const Stream *stream) {
    reply_map(call, STREAM_FIELDS + 3);
    stream_fields(call, stream);
    field_count(call, "groups", table_count(&stream->groups));
    field_entry(call, "first-entry", stream, stream_first_id(stream));
    field_entry(call, "last-entry", stream, stream_top_id(stream));
    return REPLIED;
}

static void field_pending(Call *call, const WideTree *tree, size_t limit, bool names_owners) {
    size_t count = MIN(tree->count, limit);
    if (call_is_heavy(call, WORK_TO_LOOK_UP * count)) return;
    reply_text(call, "pending");
    reply_array(call, count);
    STREAM_PENDING_EACH (tree, 0, pending) {
        if (!count--) break;
        reply_array(call, 3 + names_owners);
        reply_stream_id(call, pending->id);
        if (names_owners) reply_bulk(call, stream_pending_owner_name(pending));
        reply_int(call, pending->delivery.time_ms);
        reply_int(call, pending->delivery.count);
    }
}

static void reply_full_consumer(Call *call, const StreamConsumer *consumer, size_t limit) {
    reply_map(call, 5);
    field_name(call, consumer->name);
    reply_named_int(call, "seen-time", consumer->seen_ms);
    reply_named_int(call, "active-time", consumer->active_ms);
    field_count(call, "pel-count", consumer->pending.count);
    field_pending(call, &consumer->pending, limit, false);
}

static void reply_full_group(Call *call, const StreamGroup *group, size_t limit) {
    reply_map(call, 5 + POSITION_FIELDS);
    field_name(call, group->name);
    position_fields(call, group);
    field_count(call, "pel-count", group->pending.count);
    field_count(call, "nacked-count", group->released_count);
    field_pending(call, &group->pending, limit, true);
    StreamConsumers consumers = stream_consumers_by_name(group);
    reply_text(call, "consumers");
    reply_array(call, consumers.count);
    VECTOR_EACH (&consumers, consumer) reply_full_consumer(call, *consumer, limit);
    vector_free(&consumers);
}

static Replied reply_full(Call *call, const Stream *stream, size_t limit) {
    reply_map(call, STREAM_FIELDS + 2);
    stream_fields(call, stream);
    reply_text(call, "entries");
    reply_stream_range(call, stream, STREAM_RANGE_ALL, STREAM_FORWARD, limit);
    StreamGroups groups = stream_groups_by_name(stream);
    reply_text(call, "groups");
    reply_array(call, groups.count);
    VECTOR_EACH (&groups, group) reply_full_group(call, *group, limit);
    vector_free(&groups);
    return REPLIED;
}

SUBCOMMAND(xinfo, stream, .arity = -3, .flags = CMD_READONLY, .acl = ACL_STREAM,
           .keys = {KEY_AT(KEY_INDEX, KEY_READS)}, .may_be_heavy = true, .since = "5.0.0",
           .syntax = "key [FULL [COUNT count]]",
           .summary = "Describes a stream; FULL adds entries, groups and pending lists.");

static Replied cmd_xinfo_stream(Call *call) {
    constexpr int DEFAULT_COUNT = 10;
    Stream *stream;
    int64_t count = DEFAULT_COUNT;
    if (!key_existing_stream(call, arg_key(call, KEY_INDEX), &stream)) return REPLIED;
    if (call->arg_count == 3) return reply_brief(call, stream);
    bool has_count = call->arg_count == 6 && arg_is(call, 4, "COUNT");
    if (!arg_is(call, 3, "FULL") || (call->arg_count > 4 && !has_count))
        return reply_subcommand_syntax(call);
    if (has_count && !arg_int64(call, 5, &count)) return REPLIED;
    return reply_full(call, stream, count < 0 ? DEFAULT_COUNT : count ? (size_t)count : SIZE_MAX);
}
