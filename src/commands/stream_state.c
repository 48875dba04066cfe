// Commands that set a stream's own state: its counters, and what makes XADD idempotent.
#include "commands/stream.h"
#include "types/stream_dedup.h"

typedef struct Counters {
    StreamId last_id, max_deleted_id; // The second is 0 if it was not given.
    int64_t added_count;              // STREAM_UNKNOWN if it was not given.
} Counters;

static bool parse_counters(Call *call, Counters *counters) {
    *counters = (Counters){.added_count = STREAM_UNKNOWN};
    if (!arg_stream_id(call, 2, &counters->last_id)) return false;
    for (size_t i = 3; i < call->arg_count; i += 2) {
        bool has_value = i + 1 < call->arg_count;
        if (has_value && arg_is(call, i, "ENTRIESADDED")) {
            if (!arg_int64(call, i + 1, &counters->added_count)) return false;
            if (counters->added_count < 0)
                return refuse(call, "ERR entries_added must be positive");
        } else if (has_value && arg_is(call, i, "MAXDELETEDID")) {
            if (!arg_stream_id(call, i + 1, &counters->max_deleted_id)) return false;
            if (counters->last_id < counters->max_deleted_id)
                return refuse(call, "ERR The ID specified in XSETID is smaller than the provided "
                                    "max_deleted_entry_id");
        } else {
            return refuse(call, ERR_SYNTAX);
        }
    }
    return true;
}

COMMAND(xsetid, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_STREAM,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .since = "5.0.0",
        .syntax = "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
        .summary = "Sets a stream's last ID and counters; for tools that copy streams.");

static Replied cmd_xsetid(Call *call) {
    Counters counters;
    Stream *stream;
    if (!parse_counters(call, &counters)) return REPLIED;
    Key *key = arg_key(call, 1);
    if (!key_existing_stream(call, key, &stream)) return REPLIED;
    if (counters.last_id < stream->max_deleted_id)
        return reply_error(call, "ERR The ID specified in XSETID is smaller than current "
                                 "max_deleted_entry_id");
    if (counters.last_id < stream_top_id(stream))
        return reply_error(call, "ERR The ID specified in XSETID is smaller than the target stream "
                                 "top item");
    if (counters.added_count != STREAM_UNKNOWN && (size_t)counters.added_count < stream->length)
        return reply_error(call, "ERR The entries_added specified in XSETID is smaller than the "
                                 "target stream length");

    stream->last_id = counters.last_id;
    if (counters.added_count != STREAM_UNKNOWN)
        stream->added_count = (uint64_t)counters.added_count;
    if (counters.max_deleted_id) stream->max_deleted_id = counters.max_deleted_id;
    stream_state_changed(call, key, "xsetid");
    return reply_ok(call);
}

typedef struct DedupLimit {
    const char *option, *unit;
    int64_t max;
    uint32_t value;
    bool is_given;
} DedupLimit;

static bool parse_dedup_limit(Call *call, size_t index, DedupLimit *limit) {
    int64_t value;
    if (limit->is_given) return refusef(call, "ERR %s specified multiple times", limit->option);
    if (!arg_int64(call, index, &value)) return false;
    if (value < 1 || value > limit->max)
        return refusef(call, "ERR %s must be between 1 and %d %s", limit->option, (int)limit->max,
                       limit->unit);
    limit->value = (uint32_t)value;
    limit->is_given = true;
    return true;
}

COMMAND(xcfgset, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STREAM,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .since = "8.6.0",
        .syntax = "key [IDMP-DURATION idmp-duration] [IDMP-MAXSIZE idmp-maxsize]",
        .summary = "Sets how long and how many idempotent XADDs a stream remembers; a change "
                   "forgets those so far.");

static Replied cmd_xcfgset(Call *call) {
    Stream *stream;
    Key *key = arg_key(call, 1);
    if (!key_existing_stream(call, key, &stream)) return REPLIED;
    if (call->arg_count == 2)
        return reply_error(call, "ERR At least one parameter must be specified");
    DedupLimit duration = {.option = "IDMP-DURATION",
                           .unit = "seconds",
                           .max = STREAM_DEDUP_DURATION_MAX_S,
                           .value = stream->dedup_duration_s};
    DedupLimit count = {.option = "IDMP-MAXSIZE",
                        .unit = "entries",
                        .max = STREAM_DEDUP_COUNT_MAX,
                        .value = stream->dedup_max_count};
    for (size_t i = 2; i < call->arg_count; i += 2) {
        DedupLimit *limit = arg_is(call, i, duration.option) ? &duration : &count;
        if (!arg_is(call, i, limit->option) || i + 1 == call->arg_count)
            return reply_error(call, ERR_SYNTAX);
        if (!parse_dedup_limit(call, i + 1, limit)) return REPLIED;
    }

    // It is journalled even if nothing changes, as whoever replays it may have other defaults.
    if (duration.value != stream->dedup_duration_s || count.value != stream->dedup_max_count)
        stream_dedup_clear(stream);
    stream->dedup_duration_s = duration.value;
    stream->dedup_max_count = count.value;
    stream_state_changed(call, key, nullptr);
    return reply_ok(call);
}

COMMAND(xidmprecord, .arity = 5, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_STREAM,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .since = "8.6.2",
        .syntax = "key pid iid stream-id",
        .summary = "Marks an entry as the result of an idempotent XADD; used in the journal.");

static Replied cmd_xidmprecord(Call *call) {
    Slice producer = arg(call, 2), token = arg(call, 3);
    StreamId id;
    Stream *stream;
    if (!arg_stream_id(call, 4, &id)) return REPLIED;
    if (!producer.size) return reply_error(call, "ERR producer ID must be non-empty");
    if (!token.size) return reply_error(call, "ERR idempotent ID must be non-empty");
    Key *key = arg_key(call, 1);
    if (!key_existing_stream(call, key, &stream)) return REPLIED;

    // A journal states what was true when it was written, so it is not second-guessed.
    if (!(call->session->flags & SESSION_REPLAY)) {
        if (!stream_has(stream, id)) return reply_error(call, "ERR No such message in stream");
        const StreamRecord *record = stream_dedup_find(stream, producer, token, call->now_ms);
        if (record && record->id == id) return reply_ok(call);
        if (record)
            return reply_error(call, "ERR IID already exists for this producer with a different "
                                     "stream ID");
    }
    stream_dedup_record(stream, producer, token, id);
    stream_state_changed(call, key, nullptr);
    return reply_ok(call);
}
