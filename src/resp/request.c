#include "resp/request.h"

#include <stdio.h>

#include "base/number.h"

typedef enum { READ_WHOLE, READ_PARTIAL, READ_INVALID } Outcome;

enum { EMPTY_BULK_SIZE = sizeof "$0\r\n\r\n" - 1 };

typedef struct Reader {
    const char *at, *end;
    RequestLimits limits;
    RequestBatch *batch;
} Reader;

static Outcome invalid(RequestBatch *batch, const char *reason) {
    snprintf(batch->error, sizeof batch->error, "%s", reason);
    return READ_INVALID;
}

static NOINLINE Outcome bad_length(RequestBatch *batch, bool is_before_login, const char *what,
                                   int64_t length) {
    bool needs_login = is_before_login && length > 0 && length <= INT32_MAX;
    snprintf(batch->error, sizeof batch->error, "%s %s length",
             needs_login ? "unauthenticated" : "invalid", what);
    return READ_INVALID;
}

static bool is_line_end(const char *at) { return load_u16(at) == ('\r' | '\n' << 8); }

// Finds the end of a length line of any form; `*length` is INT64_MAX if it is no number.
static NOINLINE Outcome scan_length(const char *at, const char *end, int64_t *length,
                                    const char **next) {
    const char *cr = memchr(at, '\r', MIN((size_t)(end - at), REQUEST_LINE_MAX));
    if (!cr) return end - at > REQUEST_LINE_MAX ? READ_INVALID : READ_PARTIAL;
    if (cr + 1 == end) return READ_PARTIAL;
    if (!is_line_end(cr) || !slice_to_int64((Slice){at + 1, (size_t)(cr - at - 1)}, length))
        *length = INT64_MAX;
    *next = cr + 2;
    return READ_WHOLE;
}

// Reads a line such as "$12\r\n". Nearly all have one or two digits.
ALWAYS_INLINE Outcome read_length(const char *at, const char *end, int64_t *length,
                                  const char **next) {
    if (LIKELY(end - at >= 5)) {
        unsigned first = (unsigned char)at[1] - '0', second = (unsigned char)at[2] - '0';
        if (first <= 9 && is_line_end(at + 2)) {
            *length = first;
            *next = at + 4;
            return READ_WHOLE;
        }
        if (first - 1 <= 8 && second <= 9 && is_line_end(at + 3)) {
            *length = 10 * first + second;
            *next = at + 5;
            return READ_WHOLE;
        }
    }
    return scan_length(at, end, length, next);
}

// Advances only past a whole argument.
ALWAYS_INLINE Outcome read_bulk(Reader *reader, Slice *arg) {
    RequestBatch *batch = reader->batch;
    if (UNLIKELY(reader->at == reader->end)) return READ_PARTIAL;
    if (UNLIKELY(*reader->at != '$')) {
        snprintf(batch->error, sizeof batch->error, "expected '$', got '%c'",
                 *reader->at ? *reader->at : ' ');
        return READ_INVALID;
    }
    int64_t size;
    const char *data;
    Outcome outcome = read_length(reader->at, reader->end, &size, &data);
    if (UNLIKELY(outcome != READ_WHOLE))
        return outcome == READ_PARTIAL ? outcome : invalid(batch, "too big bulk count string");
    if (UNLIKELY((uint64_t)size > (uint64_t)reader->limits.bulk_max))
        return bad_length(batch, reader->limits.are_before_login, "bulk", size);
    if (UNLIKELY(reader->end - data - 2 < size)) return READ_PARTIAL;
    if (UNLIKELY(!is_line_end(data + size))) return invalid(batch, "invalid CRLF in request");
    *arg = (Slice){data, (size_t)size};
    reader->at = data + size + 2;
    return READ_WHOLE;
}

ALWAYS_INLINE Outcome read_array(Reader *reader, int64_t *args_left) {
    RequestBatch *batch = reader->batch;
    int64_t count;
    const char *first;
    Outcome outcome = read_length(reader->at, reader->end, &count, &first);
    if (UNLIKELY(outcome != READ_WHOLE))
        return outcome == READ_PARTIAL ? outcome : invalid(batch, "too big mbulk count string");
    if (UNLIKELY(count > reader->limits.args_max))
        return bad_length(batch, reader->limits.are_before_login, "multibulk", count);
    if (UNLIKELY(count <= 0)) count = 0;

    // Room is made once, for no more arguments than the bytes at hand could hold.
    reader->at = first;
    size_t could_hold = (size_t)(reader->end - first) / EMPTY_BULK_SIZE + 1;
    vector_reserve(&batch->args, MIN((size_t)count, could_hold));
    Slice *arg = batch->args.items + batch->args.count;
    for (; count > 0 && (outcome = read_bulk(reader, arg)) == READ_WHOLE; count--) arg++;
    batch->args.count = (size_t)(arg - batch->args.items);
    *args_left = count;
    return outcome;
}

static NOINLINE Outcome read_inline(RequestBatch *batch, Slice input, size_t *size) {
    const char *newline = memchr(input.data, '\n', MIN(input.size, REQUEST_LINE_MAX + 1));
    if (!newline && input.size > REQUEST_LINE_MAX) return invalid(batch, "too big inline request");
    if (!newline) return READ_PARTIAL;
    *size = (size_t)(newline + 1 - input.data);

    // Earlier requests of the batch point into `unquoted`, so it may grow only while it is empty.
    Buffer *unquoted = &batch->unquoted;
    if (unquoted->size == 0) buffer_reserve(unquoted, REQUEST_LINE_MAX + 1);
    if (unquoted->capacity - unquoted->size <= *size) return READ_PARTIAL;
    if (words_split(slice_prefix(input, *size), &batch->args, unquoted)) return READ_WHOLE;
    return invalid(batch, "unbalanced quotes in request");
}

// Checks what has arrived of a partial request since the last call.
static NOINLINE Outcome resume(Reader reader, RequestProgress *progress) {
    const char *start = reader.at;
    Outcome outcome = READ_WHOLE;
    reader.at += progress->checked_bytes;
    while (progress->args_left > 0 && (outcome = read_bulk(&reader, &(Slice){0})) == READ_WHOLE)
        progress->args_left--;
    progress->checked_bytes = (size_t)(reader.at - start);
    return outcome;
}

void request_batch_clear(RequestBatch *batch) {
    batch->count = batch->unquoted.size = 0;
    vector_clear(&batch->args);
    vector_reserve(&batch->args, 1);
}

static bool add_requests(RequestBatch *batch, Slice input, RequestLimits limits,
                         RequestProgress *progress) {
    limits.bulk_max = MIN(limits.bulk_max, INT64_MAX - 1); // That stands for "no number".
    Reader reader = {input.data, input.data + input.size, limits, batch};
    Outcome outcome = progress->args_left > 0 ? resume(reader, progress) : READ_WHOLE;

    while (outcome == READ_WHOLE && reader.at < reader.end && batch->count < BATCH_REQUESTS_MAX) {
        size_t first_arg = batch->args.count, line_size = 0;
        int64_t args_left = 0;
        if (LIKELY(*reader.at == '*')) {
            outcome = read_array(&reader, &args_left);
        } else {
            Slice rest = {reader.at, (size_t)(reader.end - reader.at)};
            outcome = read_inline(batch, rest, &line_size);
            reader.at += line_size;
        }
        size_t end = (size_t)(reader.at - input.data);
        if (LIKELY(outcome == READ_WHOLE))
            batch->requests[batch->count++] =
                (Request){first_arg, batch->args.count - first_arg, end};
        else if (batch->count == 0) *progress = (RequestProgress){end, args_left};
    }
    return outcome != READ_INVALID || batch->count > 0;
}

bool request_read_batch(RequestBatch *batch, Slice input, RequestLimits limits,
                        RequestProgress *progress) {
    request_batch_clear(batch);
    return add_requests(batch, input, limits, progress);
}

void request_peek(RequestBatch *batch, Slice input, RequestLimits limits) {
    add_requests(batch, input, limits, &(RequestProgress){0});
}

void request_batch_free(RequestBatch *batch) {
    vector_free(&batch->args);
    buffer_free(&batch->unquoted);
}
