// Walks over a table's entries, and what is built on them.
#include "base/check.h"
#include "base/mem.h"
#include "containers/directory.h"
#include "containers/table.h"

static TableWalk walk_buckets(const Table *table, size_t first, size_t end) {
    return (TableWalk){.table = table, .next_bucket = (uint32_t)first, .end_bucket = (uint32_t)end};
}

TableWalk table_walk(const Table *table) {
    return walk_buckets(table, 0, table_bucket_count(table));
}

TableWalk table_walk_bucket(const Table *table, size_t bucket) {
    return walk_buckets(table, bucket, bucket + 1);
}

ALWAYS_INLINE void prefetch_lines(const Block *block, size_t count) {
    for (size_t line = 0; line < count; line++)
        __builtin_prefetch((const void *)((uintptr_t)block + line * CACHE_LINE));
}

void table_prefetch_bucket(const Table *table, size_t bucket) {
    constexpr int USUAL_BLOCK_LINES = 8;
    prefetch_lines(table_blocks(table)[bucket], USUAL_BLOCK_LINES);
}

static bool enter_next_block(TableWalk *walk) {
    constexpr int BLOCKS_AHEAD = 4;
    constexpr int LINES_AHEAD = 4;
    Block *const *blocks = table_blocks(walk->table);
    do {
        if (walk->next_bucket == walk->end_bucket) return false;
        walk->block = blocks[walk->next_bucket++];
    } while (!walk->block);
    if (walk->next_bucket + BLOCKS_AHEAD < walk->end_bucket)
        prefetch_lines(blocks[walk->next_bucket + BLOCKS_AHEAD], LINES_AHEAD);
    walk->next_index = 0;
    walk->next_packed = block_item(walk->block, 0);
    return true;
}

bool table_next(TableWalk *walk, Entry *entry) {
    if (walk->next_index == block_count(walk->block) && !enter_next_block(walk)) return false;
    size_t index = walk->next_index++;
    walk->spot = block_spot(walk->block, walk->next_bucket - 1, index, walk->next_packed);
    walk->next_packed += block_sizes(walk->block)[index];
    entry_unpack(walk->spot.packed, walk->spot.size, entry);
    return true;
}

// The cursor counts through the hashes with their bits reversed. In that order every bucket is one
// interval, which a split halves and a merge joins with its neighbour, so no entry changes sides.
TableWalk table_scan(const Table *table, uint32_t *cursor) {
    const Directory *directory = table_directory(table);
    uint32_t bucket = table_bucket_of(table, *cursor), mask = directory ? directory->mask : 0;
    uint32_t top_bit = mask ^ mask >> 1;
    if (directory && (bucket | top_bit) >= directory->bucket_count) mask >>= 1; // Not split yet.

    // Adds one from the top: the highest zero becomes a one, and the ones above it zeros.
    uint32_t zeros = ~bucket & mask, carry_stop = zeros ? 1U << (31 - __builtin_clz(zeros)) : 0;
    *cursor = zeros ? (bucket & (carry_stop - 1)) | carry_stop : 0;
    return walk_buckets(table, bucket, bucket + 1);
}

void table_compact_directory(Table *table) {
    Directory *directory = table_directory(table);
    if (!directory) return;
    directory->due = mem_compact(directory->due);
    table_set_directory(table, mem_compact(directory));
}

void table_compact_bucket(Table *table, uint32_t cursor) {
    Block **block = &table_blocks(table)[table_bucket_of(table, cursor)];
    *block = mem_compact(*block);
}

int64_t table_bucket_due_ms(const Table *table, size_t bucket) {
    const Directory *directory = table_directory(table);
    return directory && directory->due ? *min_tree_leaf(directory->due, bucket) : NEVER;
}

TableWalk table_walk_due(const Table *table) {
    ASSERT(table_due_ms(table) != NEVER);
    size_t bucket = min_tree_find_min(table_directory(table)->due);
    return walk_buckets(table, bucket, bucket + 1);
}

void table_set_due(Table *table, const TableWalk *walk, int64_t when_ms) {
    min_tree_set(table_directory(table)->due, walk->end_bucket - 1, when_ms);
}

ALWAYS_INLINE bool refers_to_heap(const uint8_t *packed) {
    return *packed >> ENTRY_FORM_SHIFT >= VALUE_HEAP ||
           (*packed & ENTRY_KEY_MASK) == ENTRY_KEY_HEAP;
}

// As table_next, but passes over the entries that are all inside the table, which most are.
static bool next_with_heap(TableWalk *walk, Entry *entry) {
    do {
        size_t index = walk->next_index, count = block_count(walk->block);
        uint8_t *packed = walk->next_packed;
        while (index < count && !refers_to_heap(packed))
            packed += block_sizes(walk->block)[index++];
        walk->next_index = (uint32_t)index;
        walk->next_packed = packed;
        if (index < count) return table_next(walk, entry);
    } while (enter_next_block(walk));
    return false;
}

void table_free(Table *table, void (*free_value)(Value)) {
    Entry entry;
    for (TableWalk walk = table_walk(table); next_with_heap(&walk, &entry);) {
        if (free_value && value_is_allocated(entry.value)) free_value(entry.value);
        char *heap_key = entry_heap_key(walk.spot.packed);
        if (heap_key) mem_free(heap_key);
    }
    for (size_t bucket = 0; bucket < table_bucket_count(table); bucket++)
        block_free(table_blocks(table)[bucket]);
    directory_free(table_directory(table));
    table->root = nullptr;
}

Table table_copy(const Table *table, Value (*copy_value)(Value)) {
    Table copy = *table;
    const Directory *directory = table_directory(table);
    if (directory) {
        Directory *twin = mem_alloc(directory_size(directory->capacity));
        *twin = *directory;
        if (directory->due) twin->due = min_tree_new(directory->due, directory->capacity);
        table_set_directory(&copy, twin);
    }
    for (size_t bucket = 0; bucket < table_bucket_count(table); bucket++)
        table_blocks(&copy)[bucket] = block_copy(table_blocks(table)[bucket]);

    // Only pointers change, so no entry changes its size and the walk stays valid.
    Entry entry;
    for (TableWalk walk = table_walk(&copy); next_with_heap(&walk, &entry);) {
        entry_unshare_key(walk.spot.packed);
        if (!copy_value || !value_is_allocated(entry.value)) continue;
        entry.value = copy_value(entry.value);
        table_update(&copy, &walk.spot, &entry);
    }
    return copy;
}

// The first entries of a long block stand for the rest.
static size_t memory_outside(const Block *block, size_t samples, size_t (*measure)(Value)) {
    size_t count = MIN(block->count, samples), bytes = 0;
    const uint8_t *sizes = block_sizes(block), *packed = block_item(block, 0);
    for (size_t i = 0; i < count; packed += sizes[i++]) {
        if (LIKELY(!refers_to_heap(packed))) continue;
        Entry entry;
        entry_unpack(packed, sizes[i] - block->stamp_size, &entry);
        if (entry_heap_key(packed)) bytes += mem_class(entry.key.size);
        if (measure && value_is_allocated(entry.value)) bytes += measure(entry.value);
    }
    return bytes ? bytes * block->count / count : 0;
}

// Of many buckets, evenly spaced ones stand for the rest.
size_t table_memory(const Table *table, size_t samples, size_t (*measure)(Value)) {
    size_t bucket_count = table_bucket_count(table), bytes = 0, met = 0;
    size_t stride = bucket_count > 1 ? (table_count(table) - 1) / samples + 1 : 1;
    for (size_t bucket = 0; bucket < bucket_count; bucket += stride) {
        const Block *block = table_blocks(table)[bucket];
        if (!block) continue;
        bytes += block_memory(block) + memory_outside(block, samples, measure);
        met += block->count;
    }
    if (stride > 1 && met > 0) bytes = (size_t)((double)bytes / met * table_count(table));
    const Directory *directory = table_directory(table);
    return bytes + (directory ? mem_size(directory) + mem_size(directory->due) : 0);
}

void table_check(const Table *table) {
    const Directory *directory = table_directory(table);
    size_t count = 0;
    Entry entry, found;
    for (TableWalk walk = table_walk(table); table_next(&walk, &entry); count++) {
        Spot spot;
        bool present = table_find(table, entry.key, keyhash(entry.key), &spot, &found);
        ASSERT(present && spot.packed == walk.spot.packed);
        ASSERT(block_memory(walk.block) <= mem_size(walk.block));
        ASSERT(!directory || walk.block->count <= directory->longest);
        if (entry.deadline_ms == NEVER) continue;
        ASSERT(directory && directory->due);
        int64_t due_ms = *min_tree_leaf(directory->due, spot.bucket);
        ASSERT(table_due_ms(table) <= due_ms && due_ms <= entry.deadline_ms);
    }
    ASSERT(count == table_count(table) && table_is_empty(table) == (count == 0));
}
