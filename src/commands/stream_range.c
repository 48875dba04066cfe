// Reading a stream by position.
#include "commands/stream.h"

COMMAND(xlen, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_STREAM,
        .keys = {KEY_AT(1, KEY_RO)}, .since = "5.0.0", .syntax = "key",
        .summary = "Counts the entries of a stream.");

static Replied cmd_xlen(Call *call) {
    Stream *stream;
    if (!key_stream(call, arg_key(call, 1), &stream)) return REPLIED;
    return reply_int(call, stream ? (int64_t)stream->length : 0);
}

static Replied read_range(Call *call, size_t start_index, size_t end_index,
                          StreamDirection direction) {
    StreamRange range;
    int64_t count = INT64_MAX;
    Stream *stream;
    if (!arg_range_start(call, start_index, &range.first)) return REPLIED;
    if (!arg_range_end(call, end_index, &range.last)) return REPLIED;
    for (size_t i = 4; i < call->arg_count; i += 2) {
        if (!arg_is(call, i, "COUNT") || i + 1 == call->arg_count)
            return reply_error(call, ERR_SYNTAX);
        if (!arg_int64(call, i + 1, &count)) return REPLIED;
    }
    if (!key_stream(call, arg_key(call, 1), &stream)) return REPLIED;
    if (!stream) return reply_array(call, 0);
    if (count <= 0) return reply_null_array(call);
    return reply_stream_range(call, stream, range, direction, (size_t)count);
}

COMMAND(xrange, .arity = -4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_STREAM,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "5.0.0",
        .syntax = "key start end [COUNT count]",
        .summary = "Lists the entries between two IDs, oldest first.");

static Replied cmd_xrange(Call *call) { return read_range(call, 2, 3, STREAM_FORWARD); }

COMMAND(xrevrange, .arity = -4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_STREAM,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "5.0.0",
        .syntax = "key end start [COUNT count]",
        .summary = "Lists the entries between two IDs, newest first.");

static Replied cmd_xrevrange(Call *call) { return read_range(call, 3, 2, STREAM_BACKWARD); }
