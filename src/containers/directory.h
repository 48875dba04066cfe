// The inside of a Table, for the files that implement table.h, guess.h and btree_index.h.
//
// A table's root is null, a Block, or a Directory with the lowest bit set. It gets a directory when
// it outgrows one block or first needs a due time.
//
// With n buckets and `mask` the smallest 2^k - 1 that reaches n - 1, a hash belongs to bucket
// `hash & mask` if that exists yet, and otherwise to the bucket that will split to make it, which
// is the same number without its top bit.
#pragma once
#include "containers/block.h"
#include "containers/min_tree.h"
#include "containers/table.h"

// Mean entries per bucket. The gap keeps a table of steady size from splitting and merging.
constexpr int TABLE_SPLIT_ABOVE = 9;
constexpr int TABLE_MERGE_BELOW = 5;

typedef struct Directory {
    uint32_t bucket_count, mask, capacity;
    uint32_t longest; // No block has more entries than this.
    size_t count;
    MinTree *due; // A leaf for each of `capacity` buckets; null until there is a due time.
    Block *blocks[];
} Directory;

static inline Directory *table_directory(const Table *table) {
    return (uintptr_t)table->root & 1 ? (Directory *)((char *)table->root - 1) : nullptr;
}

static inline void table_set_directory(Table *table, Directory *directory) {
    table->root = (char *)directory + 1;
}

// The table's blocks, of which there are table_bucket_count().
static inline Block **table_blocks(const Table *table) {
    Directory *directory = table_directory(table);
    return directory ? directory->blocks : (Block **)&table->root;
}

static inline uint32_t table_bucket_of(const Table *table, uint64_t hash) {
    const Directory *directory = table_directory(table);
    if (!directory) return 0;
    uint32_t bucket = keyhash_bucket_bits(hash) & directory->mask;
    // A shift rather than a branch, which would go either way at random.
    return bucket & directory->mask >> (bucket >= directory->bucket_count);
}

static inline Spot block_spot(const Block *block, uint32_t bucket, size_t index, uint8_t *packed) {
    return (Spot){.packed = packed,
                  .bucket = bucket,
                  .index = (uint16_t)index,
                  .size = (uint8_t)(block_sizes(block)[index] - block->stamp_size)};
}

static inline size_t directory_size(size_t capacity) {
    return sizeof(Directory) + capacity * sizeof(Block *);
}

Directory *table_need_directory(Table *table);
void table_split_bucket(Table *table); // Adds a bucket.
void table_merge_bucket(Table *table); // Takes the last bucket away.
void directory_free(Directory *directory);
