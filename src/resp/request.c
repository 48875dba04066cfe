#include "resp/request.h"

#include <stdio.h>

#include "base/number.h"

typedef enum { READ_WHOLE, READ_PARTIAL, READ_INVALID } Outcome;

constexpr int EMPTY_BULK_SIZE = sizeof "$0\r\n\r\n" - 1;

typedef struct Reader {
    const char *at, *end;
    const RequestLimits *limits;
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
    int64_t value; // Without `next`, READ_PARTIAL or READ_INVALID.
    const char *next;
} Length;

// Nearly all lengths have one or two digits. Any other line has no `next` here.
ALWAYS_INLINE Length read_short_length(const char *at, const char *end, char type) {
    constexpr uint32_t ZERO_CRLF = '0' << 8 | '\r' << 16 | '\n' << 24;
    if (UNLIKELY(end - at < 5)) return (Length){};
    // A byte that differs from the pattern's, other than a digit by up to 9, makes these large.
    uint32_t rest = load_u32(at) - (ZERO_CRLF | (uint8_t)type), only = rest >> 8 | rest << 24;
    if (only <= 9) return (Length){only, at + 4};
    rest = load_u32(at + 1) - (ZERO_CRLF | '1');
    uint32_t tens = (rest & 0xff) + 1, ones = rest >> 8;
    if (LIKELY(*at == type && tens <= 9 && ones <= 9)) return (Length){10 * tens + ones, at + 5};
    return (Length){};
}

// The value is INT64_MAX if the line is no number.
static Length scan_length(RequestBatch *batch, const char *at, const char *end,
                          const char *too_long) {
    const char *cr = memchr(at, '\r', MIN((size_t)(end - at), REQUEST_LINE_MAX));
    if (!cr && end - at > REQUEST_LINE_MAX) return (Length){invalid(batch, too_long), nullptr};
    if (!cr || cr + 1 == end) return (Length){READ_PARTIAL, nullptr};
    int64_t value;
    bool valid = is_line_end(cr) && slice_to_int64((Slice){at + 1, (size_t)(cr - at - 1)}, &value);
    return (Length){valid ? value : INT64_MAX, cr + 2};
}

static NOINLINE Length read_bulk_length(RequestBatch *batch, const char *at, const char *end,
                                        const RequestLimits *limits) {
    if (at == end) return (Length){READ_PARTIAL, nullptr};
    if (*at != '$') {
        snprintf(batch->error, sizeof batch->error, "expected '$', got '%c'", *at ? *at : ' ');
        return (Length){READ_INVALID, nullptr};
    }
    Length size = scan_length(batch, at, end, "too big bulk count string");
    if (!size.next || (uint64_t)size.value <= (uint64_t)limits->bulk_max) return size;
    return (Length){bad_length(batch, limits->are_before_login, "bulk", size.value), nullptr};
}

// Advances only past a whole argument.
ALWAYS_INLINE Outcome read_bulk(Reader *reader, Slice *arg) {
    Length size = read_short_length(reader->at, reader->end, '$');
    if (UNLIKELY(!size.next)) {
        size = read_bulk_length(reader->batch, reader->at, reader->end, reader->limits);
        if (!size.next) return (Outcome)size.value;
    }
    if (UNLIKELY(reader->end - size.next - 2 < size.value)) return READ_PARTIAL;
    if (UNLIKELY(!is_line_end(size.next + size.value)))
        return invalid(reader->batch, "invalid CRLF in request");
    *arg = (Slice){size.next, (size_t)size.value};
    reader->at = size.next + size.value + 2;
    return READ_WHOLE;
}

// Also makes room for the arguments, though not for many more than the bytes at hand could hold.
static NOINLINE Length read_array_length(RequestBatch *batch, const char *at, const char *end,
                                         const RequestLimits *limits) {
    Length count = scan_length(batch, at, end, "too big mbulk count string");
    if (!count.next) return count;
    if (count.value > limits->args_max) {
        Outcome outcome = bad_length(batch, limits->are_before_login, "multibulk", count.value);
        return (Length){outcome, nullptr};
    }
    count.value = MAX(count.value, 0);
    vector_reserve(&batch->args, (size_t)MIN(count.value, (end - at) / EMPTY_BULK_SIZE + 1));
    return count;
}

ALWAYS_INLINE Outcome read_array(Reader *reader, int64_t *args_left) {
    RequestBatch *batch = reader->batch;
    Length count = read_short_length(reader->at, reader->end, '*');
    if (LIKELY(count.next && count.value <= reader->limits->args_max)) {
        vector_reserve(&batch->args, (size_t)count.value);
    } else {
        count = read_array_length(batch, reader->at, reader->end, reader->limits);
        if (!count.next) return (Outcome)count.value;
    }
    reader->at = count.next;
    Slice *arg = batch->args.items + batch->args.count;
    for (int64_t left = count.value; left > 0; left--) {
        Outcome outcome = read_bulk(reader, arg++);
        if (LIKELY(outcome == READ_WHOLE)) continue;
        *args_left = left;
        return outcome;
    }
    batch->args.count += (size_t)count.value;
    return READ_WHOLE;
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
    Reader reader = {input.data, input.data + input.size, &limits, batch};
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
        else if (batch->count == 0) *progress = (RequestProgress){end, args_left, 0};
    }
    return outcome != READ_INVALID || batch->count > 0;
}

static NOINLINE size_t count_missing(RequestBatch *batch, Slice rest, const RequestLimits *limits) {
    const char *end = rest.data + rest.size;
    Length size = read_bulk_length(batch, rest.data, end, limits);
    return size.next ? (size_t)size.value + 2 - (size_t)(end - size.next) : 0;
}

bool request_read_batch(RequestBatch *batch, Slice input, RequestLimits limits,
                        RequestProgress *progress) {
    request_batch_clear(batch);
    if (!add_requests(batch, input, limits, progress)) return false;
    progress->missing_bytes = 0;
    if (UNLIKELY(progress->args_left > 0))
        progress->missing_bytes =
            count_missing(batch, slice_from(input, progress->checked_bytes), &limits);
    return true;
}

void request_peek(RequestBatch *batch, Slice input, RequestLimits limits) {
    add_requests(batch, input, limits, &(RequestProgress){});
}

void request_batch_free(RequestBatch *batch) {
    vector_free(&batch->args);
    buffer_free(&batch->unquoted);
}
