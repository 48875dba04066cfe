#include "types/stream_id.h"

#include "base/number.h"

Slice slice_from_stream_id(StreamIdText *text, StreamId id) {
    char *end = format_uint64(text->text, stream_id_ms(id));
    *end++ = '-';
    end = format_uint64(end, stream_id_seq(id));
    return slice_filled(text->text, sizeof text->text, end);
}

// Programs that make their own IDs pad them to a fixed width, and Redis accepts that.
static bool parse_half(Slice text, uint64_t *value) {
    while (text.size > 1 && text.data[0] == ' ') text = slice_from(text, 1);
    if (text.size > 1 && text.data[0] == '+') text = slice_from(text, 1);
    while (text.size > 1 && text.data[0] == '0') text = slice_from(text, 1);
    return slice_to_uint64(text, value);
}

bool slice_to_stream_id(Slice text, uint64_t missing_seq, StreamId *id) {
    const char *dash = memchr(text.data, '-', text.size);
    size_t ms_size = dash ? (size_t)(dash - text.data) : text.size;
    uint64_t ms, seq = missing_seq;
    if (!parse_half(slice_prefix(text, ms_size), &ms)) return false;
    if (dash && !parse_half(slice_from(text, ms_size + 1), &seq)) return false;
    *id = stream_id(ms, seq);
    return true;
}
