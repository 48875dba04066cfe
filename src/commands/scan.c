#include "commands/scan.h"

#include "commands/args.h"

constexpr int DEFAULT_COUNT = 10;

// Unlike other numbers, a cursor may have spaces, a plus sign and zeros in front.
static Slice without_padding(Slice text) {
    while (slice_starts_with(text, SLICE(" "))) text = slice_from(text, 1);
    if (slice_starts_with(text, SLICE("+"))) text = slice_from(text, 1);
    while (text.size > 1 && text.data[0] == '0') text = slice_from(text, 1);
    return text;
}

bool scan_parse_cursor(Call *call, size_t index, Scan *scan) {
    *scan = (Scan){.count = DEFAULT_COUNT, .mark = reply_mark(call)};
    Slice text = without_padding(arg(call, index));
    return slice_is(text, "-0") || slice_to_uint64(text, &scan->cursor) ||
           refuse(call, "ERR invalid cursor");
}

bool scan_parse_options(Call *call, size_t first, unsigned allowed, Scan *scan) {
    for (size_t i = first; i < call->arg_count; i++) {
        bool has_value = i + 1 < call->arg_count;
        if (has_value && arg_is(call, i, "count")) {
            int64_t count;
            if (!arg_int64(call, ++i, &count)) return false;
            if (count < 1) return refuse(call, ERR_SYNTAX);
            scan->count = (size_t)count;
        } else if (has_value && allowed & SCAN_MATCH && arg_is(call, i, "match")) {
            scan->pattern = arg(call, ++i);
        } else if (has_value && allowed & SCAN_TYPE && arg_is(call, i, "type")) {
            scan->type = arg(call, ++i);
        } else if (arg_is(call, i, "novalues")) {
            if (!(allowed & SCAN_NOVALUES))
                return refuse(call, "ERR NOVALUES option can only be used in HSCAN");
            scan->no_values = true;
        } else {
            return refuse(call, ERR_SYNTAX);
        }
    }
    return true;
}

Replied scan_reply(Call *call, const Scan *scan, uint64_t next_cursor) {
    char room[4 * RESP_HEADER_MAX]; // Enough that the buffer never has to grow.
    Buffer header = {.data = room, .capacity = sizeof room};
    RespWriter out = {&header, call->out.resp3};
    resp_array(out, 2);
    resp_bulk(out, slice_from_uint64(&(Digits){}, next_cursor));
    resp_array(out, scan->replied);
    buffer_insert(call->out.buffer, scan->mark, buffer_slice(&header));
    return REPLIED;
}
