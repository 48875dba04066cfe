// A stretch of an IntSet's members in one allocation, in whichever form is smaller: a sorted array
// of offsets from a base, each of as few bytes as the stretch needs, or a bitmap from that base.
//
// Ownership:  A change may move the leaf, so it takes the address of the one pointer to it.
// Invariants: 1. A leaf has at least one member, and none is less than its base.
//             2. It takes at most INT_LEAF_MEMORY_MAX bytes, which bounds the cost of any change.
#pragma once
#include <stddef.h>
#include <stdint.h>

constexpr size_t INT_LEAF_MEMORY_MAX = 1024;
constexpr int INT_LEAF_ALWAYS_FITS = 126; // So many members fit, however far apart.

typedef struct IntLeaf {
    uint8_t is_branch; // Always zero; see int_set.c.
    uint8_t width;     // Bytes in an offset, or zero for a bitmap.
    uint16_t count;
    uint16_t capacity; // Of `bytes`.
    int64_t base;
    uint8_t bytes[];
} IntLeaf;

// Packs as many of the ascending `members` as fit, and at least one.
// The leaf's count says how many.
IntLeaf *int_leaf_new(const int64_t *members, size_t count);
static inline size_t int_leaf_memory(const IntLeaf *leaf) { return sizeof *leaf + leaf->capacity; }

// These do for one leaf what their namesakes in int_set.h do.
bool int_leaf_contains(const IntLeaf *leaf, int64_t value);
size_t int_leaf_rank(const IntLeaf *leaf, int64_t value);
int64_t int_leaf_select(const IntLeaf *leaf, size_t rank);
size_t int_leaf_read(const IntLeaf *leaf, int64_t from, int64_t *members, size_t capacity);

// As int_set_filter, into `kept`, which may be at or before `values` in the same array.
size_t int_leaf_filter(const IntLeaf *leaf, bool wanted, const int64_t *values, size_t count,
                       int64_t *kept);

// The upper part of a leaf that has split. It is the place for every value from `low` up.
typedef struct IntLeafSplit {
    IntLeaf *leaf;
    int64_t low;
} IntLeafSplit;

// True if the value is new. Fills in `split` only if the leaf had to split.
bool int_leaf_add(IntLeaf **leaf, int64_t value, IntLeafSplit *split);

// True if the value was there. The last removal frees the leaf and leaves null.
bool int_leaf_remove(IntLeaf **leaf, int64_t value);
