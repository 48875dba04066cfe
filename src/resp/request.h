// Reads requests, as arrays of bulk strings or as inline lines, a batch at a time and in place.
//
// Ownership:  Arguments borrow from the input or from the batch, until its next use.
// Invariants: 1. The input is never changed, so a request that did not run can be read again.
//             2. Memory and time follow the bytes that have arrived, not the lengths declared.
#pragma once
#include <stdint.h>

#include "base/words.h"

constexpr size_t BATCH_REQUESTS_MAX = 32;
constexpr int REQUEST_LINE_MAX = 64 << 10;

typedef struct RequestLimits {
    int64_t args_max;
    int64_t bulk_max;      // At least 99, because shorter lengths are not checked.
    bool are_before_login; // Passing a limit is then reported as "unauthenticated".
} RequestLimits;

typedef struct Request {
    size_t first_arg, arg_count; // A blank line or an empty array has no arguments.
    size_t end;                  // Where the next request starts in the input.
} Request;

// A zeroed one is ready for use.
typedef struct RequestBatch {
    size_t count;
    Request requests[BATCH_REQUESTS_MAX];
    Slices args;
    Buffer unquoted;
    char error[48];
} RequestBatch;

// How far a request that has arrived in part is known to be good, so that a long one is not read
// from its start after every packet. Zeroed at first; it belongs to the input's first request.
typedef struct RequestProgress {
    size_t checked_bytes;
    int64_t args_left;
    size_t missing_bytes; // Of the argument that comes next, if its length has arrived.
} RequestProgress;

// Fills the batch with the whole requests that the input starts with, which may be none.
// Returns false, with the reason in `error`, if the very first is malformed or past a limit.
bool request_read_batch(RequestBatch *batch, Slice input, RequestLimits limits,
                        RequestProgress *progress);

// For looking ahead at several clients at once: empties the batch, and adds to it whatever whole
// requests an input starts with, as far as there is room.
void request_batch_clear(RequestBatch *batch);
void request_peek(RequestBatch *batch, Slice input, RequestLimits limits);

void request_batch_free(RequestBatch *batch);

static inline const Slice *request_args(const RequestBatch *batch, size_t index) {
    return batch->args.items + batch->requests[index].first_arg;
}
