// Listing, acknowledging and releasing a group's pending entries.
#include "commands/stream.h"

COMMAND(xack, .arity = -4, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STREAM, .undo = UNDO_RECORDED,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .since = "5.0.0", .syntax = "key group id ...",
        .summary = "Acknowledges entries, so that they are no longer pending in a group.");

static Replied cmd_xack(Call *call) {
    IdArgs ids = {3, call->arg_count - 3};
    OpenGroup open;
    if (!arg_group(call, 1, &open)) return REPLIED;
    if (!open.group) return reply_int(call, 0);
    if (!args_are_ids(call, ids)) return REPLIED;

    int64_t count = 0;
    for (size_t i = 0; i < ids.count; i++) {
        StreamPending *pending = stream_pending_find(open.group, id_args_at(call, ids, i));
        if (!pending) continue;
        stream_pending_remove(open.group, pending);
        count++;
    }
    if (count) stream_state_changed(call, open.key, nullptr);
    return reply_int(call, count);
}

// What releasing does to an entry's delivery count: takes one back, keeps it, or makes it the most.
typedef enum { RELEASE_SILENT, RELEASE_FAIL, RELEASE_FATAL } ReleaseMode;

typedef struct Release {
    ReleaseMode mode;
    IdArgs ids;
    int64_t retry_count; // Overrides the mode, unless it is negative.
    bool forces;
} Release;

static bool parse_release_option(Call *call, size_t *at, Release *release) {
    bool has_value = *at + 1 < call->arg_count;
    if (arg_is(call, *at, "FORCE")) return release->forces = true;
    if (has_value && arg_is(call, *at, "RETRYCOUNT")) {
        if (!arg_int64(call, ++*at, &release->retry_count)) return false;
        return release->retry_count >= 0 ||
               refuse(call, "ERR Invalid RETRYCOUNT value, must be >= 0");
    }
    if (!has_value || !arg_is(call, *at, "IDS"))
        return refusef(call, "ERR Unrecognized XNACK option '%.*s'", SLICE_PRINT(arg(call, *at)));
    int64_t count;
    if (!arg_int64_between(call, ++*at, 1, INT64_MAX, "ERR numids must be a positive integer",
                           &count))
        return false;
    if ((size_t)count > call->arg_count - 1 - *at)
        return refuse(call, "ERR number of IDs doesn't match numids");
    release->ids = (IdArgs){*at + 1, (size_t)count};
    *at += (size_t)count;
    return true;
}

static bool parse_release(Call *call, Release *release) {
    *release = (Release){.retry_count = -1};
    if (arg_is(call, 3, "SILENT")) release->mode = RELEASE_SILENT;
    else if (arg_is(call, 3, "FAIL")) release->mode = RELEASE_FAIL;
    else if (arg_is(call, 3, "FATAL")) release->mode = RELEASE_FATAL;
    else return refuse(call, "ERR mode must be SILENT, FAIL, or FATAL");
    for (size_t at = 4; at < call->arg_count; at++)
        if (!parse_release_option(call, &at, release)) return false;
    if (!release->ids.count) return refuse(call, "ERR syntax error, expected IDS keyword");
    return args_are_ids(call, release->ids);
}

static int64_t count_after_release(const Release *release, int64_t count) {
    if (release->retry_count >= 0) return release->retry_count;
    if (release->mode == RELEASE_FATAL) return INT64_MAX;
    return release->mode == RELEASE_SILENT ? MAX(count - 1, 0) : count;
}

COMMAND(xnack, .arity = -7, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STREAM,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .since = "8.8.0",
        .syntax = "key group <SILENT|FAIL|FATAL> IDS numids id ... [RETRYCOUNT count] [FORCE]",
        .summary = "Gives pending entries up, so that any consumer can claim them at once.");

static Replied cmd_xnack(Call *call) {
    OpenGroup open;
    Release release;
    if (!arg_existing_group(call, 1, &open) || !parse_release(call, &release)) return REPLIED;

    int64_t released = 0;
    for (size_t i = 0; i < release.ids.count; i++) {
        StreamId id = id_args_at(call, release.ids, i);
        const StreamPending *pending = stream_pending_find(open.group, id);
        if (!pending && !(release.forces && stream_has(open.stream, id))) continue;
        int64_t count = count_after_release(&release, pending ? pending->delivery.count : 0);
        stream_pending_set(open.group, id, nullptr, (StreamDelivery){.count = count});
        released++;
    }
    if (released) {
        stream_state_changed(call, open.key, nullptr);
        stream_wake_readers(call, open.key);
    }
    return reply_int(call, released);
}

static Replied reply_pending_summary(Call *call, const StreamGroup *group) {
    const StreamPending *first = wide_tree_first(&group->pending);
    const StreamPending *last = wide_tree_last(&group->pending);
    reply_array(call, 4);
    reply_int(call, (int64_t)group->pending.count);
    if (!first) {
        reply_null(call);
        reply_null(call);
        return reply_null_array(call);
    }
    reply_stream_id(call, first->id);
    reply_stream_id(call, last->id);
    size_t mark = reply_mark(call), count = 0;
    StreamConsumers consumers = stream_consumers_by_name(group);
    VECTOR_EACH (&consumers, consumer) {
        if (!(*consumer)->pending.count) continue;
        reply_array(call, 2);
        reply_bulk(call, (*consumer)->name);
        reply_bulk_int(call, (int64_t)(*consumer)->pending.count);
        count++;
    }
    vector_free(&consumers);
    return reply_array_at(call, mark, count);
}

typedef struct PendingQuery {
    int64_t min_idle_ms, limit;
    StreamRange range;
    size_t consumer_index; // Past the end if none is named.
} PendingQuery;

static bool parse_pending_query(Call *call, PendingQuery *query) {
    constexpr int ARGS_MIN = 6;
    constexpr int ARGS_MAX = 9;
    size_t at = 3;
    if (call->arg_count < ARGS_MIN || call->arg_count > ARGS_MAX) return refuse(call, ERR_SYNTAX);
    query->min_idle_ms = 0;
    if (arg_is(call, at, "IDLE")) {
        if (!arg_int64(call, at + 1, &query->min_idle_ms)) return false;
        if (call->arg_count < ARGS_MIN + 2) return refuse(call, ERR_SYNTAX);
        at += 2;
    }
    query->consumer_index = at + 3;
    return arg_int64(call, at + 2, &query->limit) &&
           arg_range_start(call, at, &query->range.first) &&
           arg_range_end(call, at + 1, &query->range.last);
}

static Replied reply_pending_list(Call *call, const WideTree *tree, const PendingQuery *query) {
    size_t mark = reply_mark(call);
    int64_t count = 0;
    STREAM_PENDING_EACH (tree, query->range.first, pending) {
        if (count >= query->limit || pending->id > query->range.last) break;
        if (call_is_heavy(call, WORK_TO_LOOK_UP)) break;
        if (!stream_pending_is_idle(pending, query->min_idle_ms, call->now_ms)) continue;
        reply_array(call, 4);
        reply_stream_id(call, pending->id);
        reply_bulk(call, stream_pending_owner_name(pending));
        reply_int(call,
                  pending->owner ? stream_pending_idle_ms(pending, call->now_ms) : STREAM_UNKNOWN);
        reply_int(call, pending->delivery.count);
        count++;
    }
    return reply_array_at(call, mark, (size_t)count);
}

COMMAND(xpending, .arity = -3, .flags = CMD_READONLY, .acl = ACL_STREAM,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output", .may_be_heavy = true,
        .since = "5.0.0", .syntax = "key group [[IDLE min-idle-time] start end count [consumer]]",
        .summary = "Sums up a group's pending entries, or lists those in a range.");

static Replied cmd_xpending(Call *call) {
    PendingQuery query = {};
    OpenGroup open;
    bool wants_list = call->arg_count > 3;
    if (wants_list && !parse_pending_query(call, &query)) return REPLIED;
    if (!arg_existing_group(call, 1, &open)) return REPLIED;
    if (!wants_list) return reply_pending_summary(call, open.group);
    if (query.consumer_index >= call->arg_count)
        return reply_pending_list(call, &open.group->pending, &query);
    const StreamConsumer *consumer =
        stream_consumer_find(open.group, arg(call, query.consumer_index));
    return consumer ? reply_pending_list(call, &consumer->pending, &query) : reply_array(call, 0);
}
