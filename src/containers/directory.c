#include "containers/directory.h"

#include "base/check.h"
#include "base/mem.h"

// Blocks of up to this many entries are split and merged without an allocation for the list.
constexpr size_t LISTED_ON_STACK = 64;

static Directory *reserve(Table *table, Directory *directory, size_t bucket_count) {
    size_t size = mem_class(directory_size(bucket_count));
    directory = mem_realloc(directory, size);
    directory->capacity = (uint32_t)((size - sizeof(Directory)) / sizeof(Block *));
    if (directory->due) {
        MinTree *due = min_tree_new(directory->due, directory->capacity);
        min_tree_free(directory->due);
        directory->due = due;
    }
    table_set_directory(table, directory);
    return directory;
}

NOINLINE Directory *table_need_directory(Table *table) {
    Directory *directory = table_directory(table);
    if (directory) return directory;
    Block *block = table->root;
    ASSERT(block);
    directory = mem_alloc(directory_size(1));
    *directory = (Directory){
        .bucket_count = 1, .capacity = 1, .longest = block->count, .count = block->count};
    directory->blocks[0] = block;
    table_set_directory(table, directory);
    return directory;
}

void directory_free(Directory *directory) {
    if (directory) min_tree_free(directory->due);
    mem_free(directory);
}

static BlockItem *item_list(BlockItem on_stack[LISTED_ON_STACK], size_t count) {
    return count <= LISTED_ON_STACK ? on_stack : mem_alloc(count * sizeof(BlockItem));
}

// Moves the entries whose hash has `bit` from one block to a new one.
static void split_block(Block **from, Block **to, uint32_t bit) {
    Block *old = *from;
    *to = nullptr;
    if (!old) return;
    BlockItem on_stack[LISTED_ON_STACK], *items = item_list(on_stack, 2 * (size_t)old->count);
    BlockItem *moved = items + old->count;
    size_t kept_count = 0, moved_count = 0;
    block_list(old, items);
    for (size_t i = 0; i < old->count; i++) {
        Slice key;
        entry_unpack_key(items[i].bytes, &key);
        // Written to both lists and counted in one, because a branch here cannot be predicted.
        bool moves = keyhash_bucket_bits(keyhash(key)) & bit;
        moved[moved_count] = items[kept_count] = items[i];
        moved_count += moves;
        kept_count += !moves;
    }
    *from = block_new(items, kept_count, old->stamp_size);
    *to = block_new(moved, moved_count, old->stamp_size);
    block_free(old);
    if (items != on_stack) mem_free(items);
}

static void merge_blocks(Block **into, Block *from) {
    Block *old = *into;
    if (!old || !from) {
        *into = old ? old : from;
        return;
    }
    size_t count = (size_t)old->count + from->count;
    BlockItem on_stack[LISTED_ON_STACK], *items = item_list(on_stack, count);
    block_list(old, items);
    block_list(from, items + old->count);
    *into = block_new(items, count, old->stamp_size);
    block_free(old);
    block_free(from);
    if (items != on_stack) mem_free(items);
}

// `longest` only rises as entries arrive, and random picks slow down with it. Measuring it again
// each time the table doubles costs nothing in the long run.
static void measure_longest(Directory *directory) {
    directory->longest = 1;
    for (uint32_t bucket = 0; bucket < directory->bucket_count; bucket++)
        directory->longest = MAX(directory->longest, block_count(directory->blocks[bucket]));
}

void table_split_bucket(Table *table) {
    // By then the one long block that a table starts as is gone.
    constexpr uint32_t MEASURED_UP_TO = 256;
    Directory *directory = table_need_directory(table);
    uint32_t added = directory->bucket_count;
    ASSERT(added < UINT32_MAX / 2);
    if (added == directory->capacity) directory = reserve(table, directory, added + 1);
    if (added > directory->mask) directory->mask = directory->mask << 1 | 1;
    directory->bucket_count++;

    uint32_t source = added & directory->mask >> 1;
    split_block(&directory->blocks[source], &directory->blocks[added], added ^ source);
    if (directory->due)
        min_tree_lower(directory->due, added, *min_tree_leaf(directory->due, source));
    if (added == directory->mask && added < MEASURED_UP_TO) measure_longest(directory);
}

void table_merge_bucket(Table *table) {
    Directory *directory = table_directory(table);
    uint32_t last = --directory->bucket_count, target = last & directory->mask >> 1;
    merge_blocks(&directory->blocks[target], directory->blocks[last]);
    directory->longest = MAX(directory->longest, block_count(directory->blocks[target]));
    if (directory->due) {
        min_tree_lower(directory->due, target, *min_tree_leaf(directory->due, last));
        min_tree_set(directory->due, last, NEVER);
    }
    if (target == 0) directory->mask >>= 1;
    if (last < directory->capacity / 2) reserve(table, directory, last);
}
