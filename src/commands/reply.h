// Replies. Each writes one value, in the client's protocol; an aggregate is followed by its parts.
#pragma once
#include "commands/call.h"

#define ERR_SYNTAX "ERR syntax error"
#define ERR_NOT_INTEGER "ERR value is not an integer or out of range"
#define ERR_NOT_FLOAT "ERR value is not a valid float"
#define ERR_NOT_POSITIVE "ERR value is out of range, must be positive"
#define ERR_OVERFLOW "ERR increment or decrement would overflow"
#define ERR_NO_SUCH_KEY "ERR no such key"
#define ERR_DB_RANGE "ERR DB index is out of range"
#define ERR_WRONG_TYPE "WRONGTYPE Operation against a key holding the wrong kind of value"

// The text starts with its code. Line breaks become spaces, so it may quote the user: SLICE_PRINT.
Replied reply_error(Call *call, const char *text);
Replied reply_errorf(Call *call, const char *format, ...) PRINTF_LIKE(2, 3);
Replied reply_wrong_arity(Call *call);
Replied reply_subcommand_syntax(Call *call); // "unknown subcommand or wrong number of arguments"

// The text of the error that starts at `mark` and ends the output.
static inline Slice reply_error_since(const Buffer *output, size_t mark) {
    return (Slice){output->data + mark + strlen("-"), output->size - mark - strlen("-\r\n")};
}

// For helpers that return false after an error: `return refuse(call, ERR_SYNTAX);`.
static inline bool refuse(Call *call, const char *text) { return reply_error(call, text), false; }
#define refusef(call, ...) (reply_errorf(call, __VA_ARGS__), false)

static inline Replied reply_ok(Call *call) {
    return buffer_append(call->out.buffer, SLICE("+OK\r\n")), REPLIED;
}

static inline Replied reply_status(Call *call, const char *text) {
    return resp_status(call->out, slice_of(text)), REPLIED;
}

static inline Replied reply_int(Call *call, int64_t value) {
    return resp_int(call->out, value), REPLIED;
}

static inline Replied reply_bulk(Call *call, Slice bytes) {
    return resp_bulk(call->out, bytes), REPLIED;
}

static inline Replied reply_text(Call *call, const char *text) {
    return reply_bulk(call, slice_of(text));
}

static inline Replied reply_bulk_int(Call *call, int64_t value) {
    return resp_bulk_int(call->out, value), REPLIED;
}

static inline Replied reply_double(Call *call, double value) {
    return resp_double(call->out, value), REPLIED;
}

static inline Replied reply_bool(Call *call, bool value) {
    return resp_bool(call->out, value), REPLIED;
}

static inline Replied reply_verbatim(Call *call, Slice text) {
    return resp_verbatim(call->out, text), REPLIED;
}

static inline Replied reply_null(Call *call) { return resp_null(call->out), REPLIED; }
static inline Replied reply_null_array(Call *call) { return resp_null_array(call->out), REPLIED; }

static inline Replied reply_array(Call *call, size_t count) {
    return resp_array(call->out, count), REPLIED;
}

static inline Replied reply_set(Call *call, size_t count) {
    return resp_set(call->out, count), REPLIED;
}

static inline Replied reply_map(Call *call, size_t pair_count) {
    return resp_map(call->out, pair_count), REPLIED;
}

// One pair of a map.
static inline Replied reply_named_int(Call *call, const char *name, int64_t value) {
    reply_text(call, name);
    return reply_int(call, value);
}

// A string that is packed, an integer or on the heap.
static inline Replied reply_string(Call *call, Value string) {
    if (string.form == VALUE_INTEGER) return reply_bulk_int(call, string.integer);
    return reply_bulk(call, (Slice){string.data, string.size});
}

// For a count that is known only afterwards: take a mark, reply the parts, then close it.
static inline size_t reply_mark(Call *call) { return resp_mark(call->out); }

static inline Replied reply_array_at(Call *call, size_t mark, size_t count) {
    return resp_insert_header(call->out, mark, resp_array, count), REPLIED;
}

static inline Replied reply_set_at(Call *call, size_t mark, size_t count) {
    return resp_insert_header(call->out, mark, resp_set, count), REPLIED;
}

static inline Replied reply_map_at(Call *call, size_t mark, size_t pair_count) {
    return resp_insert_header(call->out, mark, resp_map, pair_count), REPLIED;
}
