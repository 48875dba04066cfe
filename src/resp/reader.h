// Reads replies, in RESP2 or RESP3, in place. A reply is a flat run of items: an aggregate's
// header is followed by its values. resp_scan finds where one ends, and resp_take then walks it.
//
// Ownership: Items borrow from the input.
// Invariant: It allocates nothing, and its time follows the bytes that have arrived.
#pragma once
#include <stdint.h>

#include "base/slice.h"

// Each is the byte that it starts with. RESP2's two nulls become RESP_NULL, and RESP3's long error
// becomes RESP_ERROR.
typedef enum : char {
    RESP_STATUS = '+',
    RESP_ERROR = '-',
    RESP_INTEGER = ':',
    RESP_BULK = '$',
    RESP_NULL = '_',
    RESP_BOOL = '#',
    RESP_DOUBLE = ',',
    RESP_BIG_NUMBER = '(',
    RESP_VERBATIM = '=',
    RESP_ARRAY = '*',
    RESP_SET = '~',
    RESP_MAP = '%',
    RESP_PUSH = '>',
    RESP_ATTRIBUTES = '|', // Never handed out.
} RespType;

typedef struct RespItem {
    RespType type;
    Slice text;   // Without a verbatim string's format.
    size_t count; // The values in an aggregate: for a map, two to a pair.
} RespItem;

typedef enum { RESP_WHOLE, RESP_PARTIAL, RESP_INVALID } RespOutcome;

// How far a reply is known to be good. Zeroed for each reply.
typedef struct RespProgress {
    size_t size;               // Of the whole items so far.
    size_t searched;           // If it is past `size`, no line ends between the two.
    uint64_t items_after_next; // How many the aggregates so far still need, less one.
} RespProgress;

// Reads on in the reply that `input` starts with. If it is whole, `progress->size` is its size.
RespOutcome resp_scan(Slice input, RespProgress *progress);

// These take replies that are known to be whole.
RespItem resp_take(Slice *rest);    // The next item, but none of the values in it.
Slice resp_take_value(Slice *rest); // The next value with all that is in it.
int64_t resp_take_int(Slice *rest); // The next value, or 0 if that is no integer.

static inline RespItem resp_peek(Slice rest) { return resp_take(&rest); }

static inline bool resp_is_aggregate(RespItem item) {
    return item.type == RESP_ARRAY || item.type == RESP_SET || item.type == RESP_MAP ||
           item.type == RESP_PUSH;
}
