// Lookups and changes of single entries. table_walk.c has what concerns many at once.
#include "containers/table.h"

#include "base/check.h"
#include "base/mem.h"
#include "containers/directory.h"

static_assert(ENTRY_MAX + TABLE_STAMP_SIZE <= BLOCK_ITEM_MAX, "a stamped entry fits a block");

size_t table_count(const Table *table) {
    const Directory *directory = table_directory(table);
    return directory ? directory->count : block_count(table->root);
}

size_t table_bucket_count(const Table *table) {
    const Directory *directory = table_directory(table);
    return directory ? directory->bucket_count : !table_is_empty(table);
}

NOINLINE bool table_find(const Table *table, Slice key, uint64_t hash, Spot *spot, Entry *entry) {
    uint32_t bucket = table_bucket_of(table, hash);
    const Block *block = table_blocks(table)[bucket];
    for (size_t first = 0; first < block_count(block); first += LANES) {
        unsigned matches = block_match(block, first, keyhash_tag(hash));
        for (; matches; matches &= matches - 1) {
            size_t index = first + (size_t)__builtin_ctz(matches);
            uint8_t *packed = block_item(block, index);
            Slice candidate;
            entry_unpack_key(packed, &candidate);
            if (UNLIKELY(!slice_equal(candidate, key))) continue;
            *spot = block_spot(block, bucket, index, packed);
            entry_unpack(packed, spot->size, entry);
            return true;
        }
    }
    return false;
}

bool table_may_have(const Table *table, uint64_t hash) {
    size_t index;
    return block_find_tag(table_blocks(table)[table_bucket_of(table, hash)], keyhash_tag(hash),
                          &index);
}

ALWAYS_INLINE void prefetch_entry(const Block *block, uint64_t hash) {
    size_t index;
    if (!block_find_tag(block, keyhash_tag(hash), &index)) return;
    const uint8_t *packed = block_item(block, index);
    size_t size = block_sizes(block)[index];
    __builtin_prefetch(packed);
    __builtin_prefetch(packed + size / 2);
    __builtin_prefetch(packed + size - 1);
}

void table_prefetch(const Table *table, uint64_t hash, PrefetchStage stage) {
    if (stage == PREFETCH_ROOT) {
        __builtin_prefetch(table->root);
        return;
    }
    Block *const *bucket = &table_blocks(table)[table_bucket_of(table, hash)];
    if (stage == PREFETCH_BUCKET) __builtin_prefetch(bucket);
    else if (stage == PREFETCH_BLOCK) __builtin_prefetch(*bucket);
    else prefetch_entry(*bucket, hash);
}

static void lower_due(Table *table, uint32_t bucket, int64_t when_ms) {
    if (when_ms == NEVER) return;
    Directory *directory = table_need_directory(table);
    if (!directory->due) directory->due = min_tree_new(nullptr, directory->capacity);
    min_tree_lower(directory->due, bucket, when_ms);
}

NOINLINE void table_remind(Table *table, uint64_t hash, int64_t when_ms) {
    lower_due(table, table_bucket_of(table, hash), when_ms);
}

int64_t table_due_ms(const Table *table) {
    const Directory *directory = table_directory(table);
    return directory && directory->due ? min_tree_min(directory->due) : NEVER;
}

NOINLINE void table_insert(Table *table, TableShape shape, uint64_t hash, const Entry *entry,
                           uint16_t stamp) {
    uint8_t packed[BLOCK_ITEM_MAX], stamp_size = shape.stamped ? TABLE_STAMP_SIZE : 0;
    size_t size = entry_pack(packed, entry, nullptr);
    store_u16(packed + size, stamp);
    BlockItem item = {packed, (uint8_t)(size + stamp_size), keyhash_tag(hash)};

    uint32_t bucket = table_bucket_of(table, hash);
    Block **block = &table_blocks(table)[bucket];
    if (*block) block_append(block, item);
    else *block = block_new(&item, 1, stamp_size);

    Directory *directory = table_directory(table);
    if (directory) {
        directory->count++;
        directory->longest = MAX(directory->longest, (*block)->count);
    }
    lower_due(table, bucket, entry->deadline_ms);
    size_t count = table_count(table);
    if (count <= shape.ordered_max) return;
    while (count > TABLE_SPLIT_ABOVE * table_bucket_count(table)) table_split_bucket(table);
}

// A counter that has shrunk is likely to grow again, so it keeps its width and its block stays put.
// entry_pack has left zeros after it, up to eight bytes.
static bool may_keep_width(const Entry *entry, size_t size, size_t old_size) {
    return entry->value.form == VALUE_INTEGER && size + 1 == old_size &&
           uint_size(zigzag_encode(entry->value.integer)) < sizeof(int64_t);
}

void table_update(Table *table, Spot *spot, const Entry *entry) {
    uint8_t packed[BLOCK_ITEM_MAX];
    size_t size = entry_pack(packed, entry, spot->packed), stamp_size = 0;
    if (UNLIKELY(size != spot->size) && may_keep_width(entry, size, spot->size)) size++;
    if (size != spot->size) {
        Block **block = &table_blocks(table)[spot->bucket];
        stamp_size = (*block)->stamp_size;
        if (stamp_size) store_u16(packed + size, spot_stamp(spot));
        spot->packed = block_resize_item(block, spot->index, size + stamp_size);
        spot->size = (uint8_t)size;
    }
    bytes_copy(spot->packed, packed, size + stamp_size);
    lower_due(table, spot->bucket, entry->deadline_ms);
}

NOINLINE void table_remove(Table *table, const Spot *spot) {
    char *heap_key = entry_heap_key(spot->packed);
    if (UNLIKELY(heap_key)) mem_free(heap_key);
    block_remove(&table_blocks(table)[spot->bucket], spot->index);

    Directory *directory = table_directory(table);
    if (!directory) return;
    size_t count = --directory->count;
    if (count == 0) {
        directory_free(directory);
        table->root = nullptr;
    } else if (directory->bucket_count > 1 &&
               count < TABLE_MERGE_BELOW * table_bucket_count(table)) {
        table_merge_bucket(table);
    }
}

void table_move_newest(Table *table, size_t position) {
    ASSERT(table_bucket_count(table) == 1 && position < table_count(table));
    Block **block = table_blocks(table);
    ASSERT(*block);
    size_t last = block_count(*block) - 1;
    if (position == last) return;
    uint8_t bytes[BLOCK_ITEM_MAX];
    BlockItem item = {bytes, block_sizes(*block)[last], (*block)->tags[last]};
    memcpy(bytes, block_item(*block, last), item.size);
    block_remove(block, last);
    block_insert(block, position, item);
}

// Draws a bucket and a position until that position is taken, which favours no entry.
void table_random(const Table *table, Rng *rng, Spot *spot, Entry *entry) {
    ASSERT(!table_is_empty(table));
    size_t bucket_count = table_bucket_count(table);
    size_t longest = bucket_count > 1 ? table_directory(table)->longest : table_count(table);
    for (;;) {
        uint32_t bucket = (uint32_t)rng_below(rng, bucket_count);
        size_t index = rng_below(rng, longest);
        const Block *block = table_blocks(table)[bucket];
        if (index >= block_count(block)) continue;
        *spot = block_spot(block, bucket, index, block_item(block, index));
        entry_unpack(spot->packed, spot->size, entry);
        return;
    }
}
