// Redis's four packed sequences, which RDB stores inside strings. All are read through one walk
// that checks every step.
#pragma once
#include "base/number.h"
#include "persist/rdb_reader.h"

typedef enum {
    PACKED_LISTPACK,
    PACKED_ZIPLIST,
    PACKED_ZIPMAP, // Gives fields and values in turn.
    PACKED_INTSET, // Checked to ascend, so it has no duplicates.
} PackedFormat;

typedef struct PackedItem {
    bool is_integer;
    int64_t integer;
    Slice bytes; // Unless it is an integer. Borrowed from the walk's input.
    Digits digits;
} PackedItem;

typedef struct PackedWalk {
    RdbReader *reader; // Gets the reason when the sequence is damaged.
    PackedFormat format;
    Slice rest;
    size_t index, declared_count; // The second is SIZE_MAX if the header does not say.
    size_t integer_size;          // In an intset, with the last one read.
    int64_t last_integer;
} PackedWalk;

// Starts a walk over the next string of `reader`, or over `bytes`.
[[nodiscard]] bool rdb_read_packed(RdbReader *reader, PackedFormat format, PackedWalk *walk);
[[nodiscard]] bool packed_open(RdbReader *reader, PackedFormat format, Slice bytes,
                               PackedWalk *walk);

// False at the end, and at damage, which also fails the reader.
bool packed_next(PackedWalk *walk, PackedItem *item);

// For an item that has to be there, and to be of that kind; otherwise they fail the reader.
[[nodiscard]] bool packed_expect(PackedWalk *walk, PackedItem *item);
[[nodiscard]] bool packed_expect_int64(PackedWalk *walk, int64_t *value);
[[nodiscard]] bool packed_expect_double(PackedWalk *walk, double *value); // Never NaN.

// The text of an integer points into `item`.
static inline Slice packed_text(PackedItem *item) {
    return item->is_integer ? slice_from_int64(&item->digits, item->integer) : item->bytes;
}
