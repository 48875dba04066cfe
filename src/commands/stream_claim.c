// Taking over pending entries from other consumers.
#include "commands/stream_handout.h"

constexpr int CONSUMER_INDEX = 3;
constexpr int MIN_IDLE_INDEX = 4;

typedef struct Claim {
    int64_t min_idle_ms;
    int64_t time_ms;     // That the entries count as delivered at.
    int64_t retry_count; // Negative if it was not given.
    bool forces, wants_ids_only;
    StreamId last_id;
} Claim;

static bool arg_number_for(Call *call, size_t index, const char *what, int64_t *value) {
    return slice_to_int64(arg(call, index), value) || refusef(call, "ERR Invalid %s", what);
}

// `pending` need not be in the group yet.
static void take(Handout *handout, const Claim *claim, const StreamPending *pending) {
    Call *call = handout->call;
    StreamDelivery delivery = handout_redelivery(handout, pending);
    delivery.time_ms = claim->time_ms;
    if (claim->retry_count >= 0) delivery.count = claim->retry_count;
    else if (claim->wants_ids_only) delivery.count = pending->delivery.count;
    // In a journal, TIME is when the consumer read the entry.
    bool is_replay = call->session->flags & SESSION_REPLAY;
    handout->consumer->active_ms = is_replay ? claim->time_ms : call->now_ms;
    handout_give(handout, pending->id, delivery);
}

static Replied reply_claimed(Call *call, const Claim *claim, const StreamEntry *entry) {
    return claim->wants_ids_only ? reply_stream_id(call, entry->id)
                                 : reply_stream_entry(call, entry);
}

static bool parse_claim_option(Call *call, size_t *at, Claim *claim) {
    bool has_value = *at + 1 < call->arg_count;
    if (arg_is(call, *at, "FORCE")) return claim->forces = true;
    if (arg_is(call, *at, "JUSTID")) return claim->wants_ids_only = true;
    if (has_value && arg_is(call, *at, "LASTID"))
        return arg_stream_id(call, ++*at, &claim->last_id);
    if (has_value && arg_is(call, *at, "TIME"))
        return arg_number_for(call, ++*at, "TIME option argument for XCLAIM", &claim->time_ms);
    if (has_value && arg_is(call, *at, "RETRYCOUNT"))
        return arg_number_for(call, ++*at, "RETRYCOUNT option argument for XCLAIM",
                              &claim->retry_count);
    if (!has_value || !arg_is(call, *at, "IDLE"))
        return refusef(call, "ERR Unrecognized XCLAIM option '%.*s'", SLICE_PRINT(arg(call, *at)));
    int64_t idle_ms;
    if (!arg_number_for(call, ++*at, "IDLE option argument for XCLAIM", &idle_ms)) return false;
    claim->time_ms = call->now_ms - MAX(idle_ms, 0);
    return true;
}

static bool parse_xclaim(Call *call, Claim *claim, IdArgs *ids) {
    *claim = (Claim){.time_ms = call->now_ms, .retry_count = -1};
    if (!arg_number_for(call, MIN_IDLE_INDEX, "min-idle-time argument for XCLAIM",
                        &claim->min_idle_ms))
        return false;
    size_t first = MIN_IDLE_INDEX + 1, at = first;
    while (at < call->arg_count && slice_to_stream_id(arg(call, at), 0, &(StreamId){})) at++;
    *ids = (IdArgs){first, at - first};
    for (; at < call->arg_count; at++)
        if (!parse_claim_option(call, &at, claim)) return false;
    // A client's clock may be ahead of ours. A primary's may be too, but its times are kept.
    bool is_future = claim->time_ms > call->now_ms && !(call->session->flags & SESSION_REPLAY);
    if (claim->time_ms < 0 || is_future) claim->time_ms = call->now_ms;
    return true;
}

// Replies with the entry, and returns true, if it was claimed.
static bool claim_by_id(Handout *handout, const Claim *claim, StreamId id) {
    StreamPending *pending = stream_pending_find(handout->from.group, id);
    StreamEntry entry;
    if (!stream_find(handout->from.stream, id, &entry)) {
        if (pending) handout_drop(handout, pending);
        return false;
    }
    if (pending ? !stream_pending_is_idle(pending, claim->min_idle_ms, handout->call->now_ms)
                : !claim->forces)
        return false;
    take(handout, claim, pending ? pending : &(StreamPending){.id = id, .delivery.count = 1});
    reply_claimed(handout->call, claim, &entry);
    return true;
}

COMMAND(
    xclaim, .arity = -6, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STREAM,
    .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .tips = "nondeterministic_output", .since = "5.0.0",
    .syntax = "key group consumer min-idle-time id ... [IDLE ms] [TIME unix-time-milliseconds] "
              "[RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
    .summary = "Gives a consumer the named pending entries, if they have been idle long enough.");

static Replied cmd_xclaim(Call *call) {
    OpenGroup open;
    Claim claim;
    IdArgs ids;
    if (!arg_existing_group(call, 1, &open) || !parse_xclaim(call, &claim, &ids)) return REPLIED;

    Handout handout;
    handout_begin(&handout, call, open, arg(call, CONSUMER_INDEX));
    open.group->last_id = MAX(open.group->last_id, claim.last_id);
    size_t mark = reply_mark(call), count = 0;
    for (size_t i = 0; i < ids.count; i++)
        count += claim_by_id(&handout, &claim, id_args_at(call, ids, i));
    handout_end(&handout);
    // An entry that is new or has been aged comes due sooner than a waiting reader expects.
    if (count && (claim.forces || claim.time_ms < call->now_ms))
        stream_wake_readers(call, open.key);
    return reply_array_at(call, mark, count);
}

typedef VECTOR(StreamId) StreamIds;

// How many pending entries XAUTOCLAIM looks at for each that it may return.
constexpr int LOOKS_PER_ENTRY = 10;

static bool parse_xautoclaim(Call *call, Claim *claim, StreamId *start, int64_t *count) {
    *claim = (Claim){.time_ms = call->now_ms, .retry_count = -1};
    *count = 100;
    if (!arg_number_for(call, MIN_IDLE_INDEX, "min-idle-time argument for XAUTOCLAIM",
                        &claim->min_idle_ms) ||
        !arg_range_start(call, MIN_IDLE_INDEX + 1, start))
        return false;
    for (size_t i = MIN_IDLE_INDEX + 2; i < call->arg_count; i++) {
        if (arg_is(call, i, "JUSTID")) claim->wants_ids_only = true;
        else if (!arg_is(call, i, "COUNT") || ++i == call->arg_count)
            return refuse(call, ERR_SYNTAX);
        else if (!arg_int64_between(call, i, 1, INT64_MAX / (int64_t)sizeof(StreamId),
                                    "ERR COUNT must be > 0", count))
            return false;
    }
    return true;
}

// Returns where the next scan should start, or 0 at the end.
static StreamId scan_pending(Handout *handout, const Claim *claim, StreamId start, size_t limit,
                             StreamIds *claimed, StreamIds *dropped) {
    const WideTree *tree = &handout->from.group->pending;
    StreamPending *pending = wide_tree_ceiling(tree, start);
    size_t looks_left = limit * LOOKS_PER_ENTRY;
    for (; pending && looks_left && claimed->count + dropped->count < limit; looks_left--) {
        StreamId id = pending->id;
        if (!stream_has(handout->from.stream, id)) {
            handout_drop(handout, pending);
            vector_push(dropped, id);
        } else if (stream_pending_is_idle(pending, claim->min_idle_ms, handout->call->now_ms)) {
            take(handout, claim, pending);
            vector_push(claimed, id);
        }
        pending = wide_tree_after(tree, id);
    }
    return pending ? pending->id : 0;
}

COMMAND(xautoclaim, .arity = -6, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STREAM,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .tips = "nondeterministic_output",
        .since = "6.2.0", .syntax = "key group consumer min-idle-time start [COUNT count] [JUSTID]",
        .summary = "Scans the pending entries and gives a consumer those that have been idle long "
                   "enough.");

static Replied cmd_xautoclaim(Call *call) {
    OpenGroup open;
    Claim claim;
    StreamId start;
    int64_t limit;
    if (!parse_xautoclaim(call, &claim, &start, &limit)) return REPLIED;
    if (!arg_existing_group(call, 1, &open)) return REPLIED;

    Handout handout;
    StreamIds claimed = {}, dropped = {};
    handout_begin(&handout, call, open, arg(call, CONSUMER_INDEX));
    StreamId next = scan_pending(&handout, &claim, start, (size_t)limit, &claimed, &dropped);
    handout_end(&handout);

    reply_array(call, 3);
    reply_stream_id(call, next);
    reply_array(call, claimed.count);
    VECTOR_EACH (&claimed, id) {
        StreamEntry entry;
        stream_find(open.stream, *id, &entry);
        reply_claimed(call, &claim, &entry);
    }
    reply_array(call, dropped.count);
    VECTOR_EACH (&dropped, id) reply_stream_id(call, *id);
    vector_free(&claimed);
    vector_free(&dropped);
    return REPLIED;
}
