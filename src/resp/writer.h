// Writes RESP. Callers say what a value means; a type that only RESP3 has becomes, for a RESP2
// reader, what Redis sends in its place.
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "base/number.h"

typedef struct RespWriter {
    Buffer *buffer;
    bool resp3;
} RespWriter;

constexpr size_t RESP_HEADER_MAX = 24; // A type byte, a 64-bit integer and CRLF.

ALWAYS_INLINE char *resp_put_line_end(char *out) {
    store_u16(out, '\r' | '\n' << 8);
    return out + 2;
}

ALWAYS_INLINE char *resp_put_header(char *out, char type, int64_t number) {
    *out++ = type;
    if ((uint64_t)number >= 100) return resp_put_line_end(format_int64(out, number));
    unsigned small = (unsigned)number;
    if (small >= 10) *out++ = (char)('0' + small / 10);
    *out++ = (char)('0' + small % 10);
    return resp_put_line_end(out);
}

ALWAYS_INLINE char *resp_put_bulk(char *out, Slice bytes) {
    out = resp_put_header(out, '$', (int64_t)bytes.size);
    return resp_put_line_end(bytes_copy(out, bytes.data, bytes.size));
}

ALWAYS_INLINE void resp_header(RespWriter out, char type, int64_t number) {
    char *start = buffer_reserve(out.buffer, RESP_HEADER_MAX);
    out.buffer->size += (size_t)(resp_put_header(start, type, number) - start);
}

ALWAYS_INLINE void resp_bulk(RespWriter out, Slice bytes) {
    size_t room = RESP_HEADER_MAX + bytes.size + 2;
    if (UNLIKELY(!buffer_has_room(out.buffer, room)) && !buffer_grow_if_wanted(out.buffer, room))
        return;
    char *start = out.buffer->data + out.buffer->size;
    out.buffer->size += (size_t)(resp_put_bulk(start, bytes) - start);
}

static inline void resp_int(RespWriter out, int64_t value) { resp_header(out, ':', value); }

// Each of these is followed by `count` values; a map by that many pairs.
static inline void resp_array(RespWriter out, size_t count) {
    resp_header(out, '*', (int64_t)count);
}

static inline void resp_set(RespWriter out, size_t count) {
    resp_header(out, out.resp3 ? '~' : '*', (int64_t)count);
}

static inline void resp_map(RespWriter out, size_t count) {
    resp_header(out, out.resp3 ? '%' : '*', (int64_t)(out.resp3 ? count : 2 * count));
}

static inline void resp_push(RespWriter out, size_t count) {
    resp_header(out, out.resp3 ? '>' : '*', (int64_t)count);
}

// For an aggregate whose count is known only afterwards: take a mark, write the values, then have
// `header`, which is one of the four above, put in front of them.
static inline size_t resp_mark(RespWriter out) { return out.buffer->size; }
void resp_insert_header(RespWriter out, size_t mark, void (*header)(RespWriter, size_t),
                        size_t count);

// Line breaks in the text become spaces, so it may quote what a user sent.
void resp_status(RespWriter out, Slice text);
void resp_error(RespWriter out, Slice text); // The text starts with a code, such as "ERR".

void resp_null(RespWriter out);
void resp_null_array(RespWriter out);
void resp_bool(RespWriter out, bool value);
void resp_double(RespWriter out, double value);
void resp_double_text(RespWriter out, Slice text); // For a number with more digits than a double.
void resp_bulk_int(RespWriter out, int64_t value);

// A bulk string for the caller to fill in at once. Null if nobody would read it.
char *resp_bulk_room(RespWriter out, size_t size);

void resp_verbatim(RespWriter out, Slice text);

// A request: an array of bulk strings.
void resp_request(Buffer *buffer, const Slice *args, size_t count);
