#include "resp/request.h"

#include <stdio.h>

#include "base/number.h"

typedef enum { READ_WHOLE, READ_PARTIAL, READ_INVALID } Outcome;

constexpr int EMPTY_BULK_SIZE = sizeof "$0\r\n\r\n" - 1;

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

// A line such as "$12\r\n". It is returned in registers, which out-parameters would not be.
typedef struct Length {
    int64_t value; // INT64_MAX if it is no number. Without `next`, READ_PARTIAL or READ_INVALID.
    const char *next;
} Length;

static NOINLINE Length scan_length(const char *at, const char *end) {
    const char *cr = memchr(at, '\r', MIN((size_t)(end - at), REQUEST_LINE_MAX));
    if (!cr) return (Length){end - at > REQUEST_LINE_MAX ? READ_INVALID : READ_PARTIAL, nullptr};
    if (cr + 1 == end) return (Length){READ_PARTIAL, nullptr};
    int64_t value;
    bool valid = is_line_end(cr) && slice_to_int64((Slice){at + 1, (size_t)(cr - at - 1)}, &value);
    return (Length){valid ? value : INT64_MAX, cr + 2};
}

// Nearly all have one or two digits.
ALWAYS_INLINE Length read_length(const char *at, const char *end) {
    if (LIKELY(end - at >= 5)) {
        unsigned first = (unsigned char)at[1] - '0', second = (unsigned char)at[2] - '0';
        if (first <= 9 && is_line_end(at + 2)) return (Length){first, at + 4};
        if (first - 1 <= 8 && second <= 9 && is_line_end(at + 3))
            return (Length){10 * first + second, at + 5};
    }
    return scan_length(at, end);
}

static NOINLINE Outcome unexpected(RequestBatch *batch, char found) {
    snprintf(batch->error, sizeof batch->error, "expected '$', got '%c'", found ? found : ' ');
    return READ_INVALID;
}

// Advances only past a whole argument.
ALWAYS_INLINE Outcome read_bulk(Reader *reader, Slice *arg) {
    RequestBatch *batch = reader->batch;
    if (UNLIKELY(reader->at == reader->end)) return READ_PARTIAL;
    if (UNLIKELY(*reader->at != '$')) return unexpected(batch, *reader->at);
    Length size = read_length(reader->at, reader->end);
    if (UNLIKELY(!size.next))
        return size.value == READ_PARTIAL ? READ_PARTIAL
                                          : invalid(batch, "too big bulk count string");
    if (UNLIKELY((uint64_t)size.value > (uint64_t)reader->limits.bulk_max))
        return bad_length(batch, reader->limits.are_before_login, "bulk", size.value);
    if (UNLIKELY(reader->end - size.next - 2 < size.value)) return READ_PARTIAL;
    if (UNLIKELY(!is_line_end(size.next + size.value)))
        return invalid(batch, "invalid CRLF in request");
    *arg = (Slice){size.next, (size_t)size.value};
    reader->at = size.next + size.value + 2;
    return READ_WHOLE;
}

ALWAYS_INLINE Outcome read_array(Reader *reader, int64_t *args_left) {
    constexpr int FEW_ARGS = 64;
    RequestBatch *batch = reader->batch;
    Length length = read_length(reader->at, reader->end);
    if (UNLIKELY(!length.next))
        return length.value == READ_PARTIAL ? READ_PARTIAL
                                            : invalid(batch, "too big mbulk count string");
    if (UNLIKELY(length.value > reader->limits.args_max))
        return bad_length(batch, reader->limits.are_before_login, "multibulk", length.value);
    reader->at = length.next;

    // Room is made once, and not for many more arguments than the bytes at hand could hold.
    size_t count = (size_t)MAX(length.value, 0), room = count;
    if (UNLIKELY(count > FEW_ARGS))
        room = MIN(count, (size_t)(reader->end - reader->at) / EMPTY_BULK_SIZE + 1);
    vector_reserve(&batch->args, room);
    Slice *args = batch->args.items + batch->args.count;
    Outcome outcome = READ_WHOLE;
    size_t read = 0;
    while (read < count && (outcome = read_bulk(reader, &args[read])) == READ_WHOLE) read++;
    batch->args.count += read;
    *args_left = (int64_t)(count - read);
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
    while (progress->args_left > 0 && (outcome = read_bulk(&reader, &(Slice){})) == READ_WHOLE)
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
    add_requests(batch, input, limits, &(RequestProgress){});
}

void request_batch_free(RequestBatch *batch) {
    vector_free(&batch->args);
    buffer_free(&batch->unquoted);
}
