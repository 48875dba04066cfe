// Makes a whole table at once. Each block is allocated once, in its final size, where insertions
// would have copied and split it several times.
#include "base/check.h"
#include "base/mem.h"
#include "containers/directory.h"

static void add_directory(Table *table, size_t count) {
    size_t bucket_count = (count + TABLE_SPLIT_ABOVE - 1) / TABLE_SPLIT_ABOVE;
    size_t size = mem_class(directory_size(bucket_count));
    ASSERT(bucket_count < UINT32_MAX / 2);
    Directory *directory = mem_alloc(size);
    *directory = (Directory){.bucket_count = (uint32_t)bucket_count,
                             .capacity = (uint32_t)((size - sizeof(Directory)) / sizeof(Block *)),
                             .count = count};
    while (directory->mask < bucket_count - 1) directory->mask = directory->mask << 1 | 1;
    table_set_directory(table, directory);
}

// A counting sort. Afterwards bucket i has the items from `starts[i]` up to `starts[i + 1]`.
static void sort_by_bucket(const Table *table, const LooseEntry *entries, size_t count,
                           BlockItem *items, size_t *starts) {
    for (size_t i = 0; i < count; i++) starts[table_bucket_of(table, entries[i].hash)]++;
    size_t bucket_count = table_bucket_count(table);
    for (size_t bucket = 0; bucket < bucket_count; bucket++) starts[bucket + 1] += starts[bucket];
    for (const LooseEntry *entry = entries; entry < entries + count; entry++)
        items[--starts[table_bucket_of(table, entry->hash)]] =
            (BlockItem){entry->packed, entry->size, keyhash_tag(entry->hash)};
}

static bool find_repeat(const BlockItem *items, size_t count, Slice *key) {
    uint64_t seen_tags[(UINT8_MAX + 1) / 64] = {};
    for (size_t i = 0; i < count; i++) {
        uint64_t *word = &seen_tags[items[i].tag / 64], bit = 1ULL << items[i].tag % 64;
        for (size_t earlier = 0; UNLIKELY(*word & bit) && earlier < i; earlier++) {
            Slice other;
            if (items[earlier].tag != items[i].tag) continue;
            entry_unpack_key(items[i].bytes, key);
            entry_unpack_key(items[earlier].bytes, &other);
            if (slice_equal(*key, other)) return true;
        }
        *word |= bit;
    }
    return false;
}

static void add_blocks(Directory *directory, TableShape shape, const BlockItem *items,
                       const size_t *starts) {
    for (size_t bucket = 0; bucket < directory->bucket_count; bucket++) {
        size_t count = starts[bucket + 1] - starts[bucket];
        directory->blocks[bucket] =
            block_new(items + starts[bucket], count, shape.stamped ? TABLE_STAMP_SIZE : 0);
        directory->longest = MAX(directory->longest, (uint32_t)count);
    }
}

bool table_build(Table *table, TableShape shape, const LooseEntry *entries, size_t count,
                 Slice *repeated) {
    ASSERT(table_is_empty(table) && count > shape.ordered_max);
    add_directory(table, count);
    Directory *directory = table_directory(table);
    BlockItem *items = mem_alloc(count * sizeof *items);
    size_t *starts = mem_zalloc((directory->bucket_count + 1) * sizeof *starts);
    sort_by_bucket(table, entries, count, items, starts);
    bool has_repeat = false;
    for (size_t i = 0; i < directory->bucket_count && !has_repeat; i++)
        has_repeat = find_repeat(items + starts[i], starts[i + 1] - starts[i], repeated);
    if (has_repeat) {
        directory_free(directory);
        *table = (Table){};
    } else {
        add_blocks(directory, shape, items, starts);
        for (const LooseEntry *entry = entries; entry < entries + count; entry++)
            if (entry->due_ms != NEVER) table_remind(table, entry->hash, entry->due_ms);
    }
    mem_free(items);
    mem_free(starts);
    return !has_repeat;
}
