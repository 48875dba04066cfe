#include "containers/block.h"

#include "base/check.h"
#include "base/heap.h"
#include "base/mem.h"

static size_t capacity_for(size_t count, size_t item_bytes) {
    return mem_class(offsetof(Block, tags) + 2 * count + MAX(item_bytes, LANES));
}

static size_t item_bytes(const Block *block) {
    return (size_t)(block_item(block, block->count) - block_sizes(block)) - block->count;
}

size_t block_memory(const Block *block) {
    return block ? capacity_for(block->count, item_bytes(block)) : 0;
}

Block *block_new(const BlockItem *items, size_t count, uint8_t stamp_size) {
    if (count == 0) return nullptr;
    ASSERT(count <= BLOCK_COUNT_MAX);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += items[i].size;
    Block *block = mem_alloc(capacity_for(count, total));
    block->count = (uint16_t)count;
    block->stamp_size = stamp_size;
    uint8_t *sizes = block_sizes(block), *end = sizes + count;
    for (size_t i = 0; i < count; i++) {
        block->tags[i] = items[i].tag;
        sizes[i] = items[i].size;
        end = bytes_copy(end, items[i].bytes, items[i].size);
    }
    return block;
}

Block *block_copy(const Block *block) {
    size_t size = block_memory(block);
    return block ? memcpy(mem_alloc(size), block, size) : nullptr;
}

void block_free(Block *block) {
    if (block) heap_free_sized(block, block_memory(block));
}

void block_list(const Block *block, BlockItem *items) {
    if (!block) return;
    const uint8_t *sizes = block_sizes(block), *bytes = sizes + block->count;
    for (size_t i = 0; i < block->count; bytes += sizes[i++])
        items[i] = (BlockItem){.bytes = bytes, .size = sizes[i], .tag = block->tags[i]};
}

// Each change below moves runs of bytes from the old block to its destination: a new allocation if
// the size class changes, and otherwise the old block itself.
static Block *destination(Block *old, size_t old_bytes, size_t count, size_t bytes) {
    size_t capacity = capacity_for(count, bytes);
    if (capacity == capacity_for(old->count, old_bytes)) return old;
    Block *block = mem_alloc(capacity);
    block->stamp_size = old->stamp_size;
    return block;
}

static void move_run(Block *to, size_t to_offset, const Block *from, size_t offset, size_t size) {
    if (to != from || to_offset != offset) memmove(to->tags + to_offset, from->tags + offset, size);
}

static void finish_change(Block **block, Block *changed, size_t count) {
    changed->count = (uint16_t)count;
    if (changed != *block) block_free(*block);
    *block = changed;
}

void block_insert(Block **block, size_t index, BlockItem item) {
    Block *old = *block;
    size_t count = old->count;
    ASSERT(index <= count && count < BLOCK_COUNT_MAX);
    // Three holes open: for the item, its size and its tag.
    size_t bytes = item_bytes(old), end = 2 * count + bytes, size_at = count + index;
    size_t item_at = index == count ? end : (size_t)(block_item(old, index) - old->tags);
    Block *grown = destination(old, bytes, count + 1, bytes + item.size);
    if (item_at < end) move_run(grown, item_at + 2 + item.size, old, item_at, end - item_at);
    move_run(grown, size_at + 2, old, size_at, item_at - size_at);
    move_run(grown, index + 1, old, index, count);
    move_run(grown, 0, old, 0, index);
    grown->tags[index] = item.tag;
    grown->tags[size_at + 1] = item.size;
    bytes_copy(grown->tags + item_at + 2, item.bytes, item.size);
    finish_change(block, grown, count + 1);
}

void block_append(Block **block, BlockItem item) { block_insert(block, (*block)->count, item); }

void block_remove(Block **block, size_t index) {
    Block *old = *block;
    size_t count = old->count;
    ASSERT(index < count);
    if (count == 1) {
        block_free(old);
        *block = nullptr;
        return;
    }
    // Three holes close: the tag, the size and the item.
    size_t size_at = count + index, item_at = (size_t)(block_item(old, index) - old->tags);
    size_t size = old->tags[size_at], bytes = item_bytes(old), end = 2 * count + bytes;
    Block *shrunk = destination(old, bytes, count - 1, bytes - size);
    move_run(shrunk, 0, old, 0, index);
    move_run(shrunk, index, old, index + 1, count - 1);
    move_run(shrunk, size_at - 1, old, size_at + 1, item_at - size_at - 1);
    move_run(shrunk, item_at - 2, old, item_at + size, end - item_at - size);
    finish_change(block, shrunk, count - 1);
}

NOINLINE uint8_t *block_resize_item(Block **block, size_t index, size_t size) {
    Block *old = *block;
    size_t count = old->count, item_at = (size_t)(block_item(old, index) - old->tags);
    size_t old_size = old->tags[count + index], bytes = item_bytes(old), end = 2 * count + bytes;
    ASSERT(size > 0 && size <= BLOCK_ITEM_MAX);
    Block *resized = destination(old, bytes, count, bytes - old_size + size);
    move_run(resized, 0, old, 0, item_at);
    move_run(resized, item_at + size, old, item_at + old_size, end - item_at - old_size);
    resized->tags[count + index] = (uint8_t)size;
    finish_change(block, resized, count);
    return resized->tags + item_at;
}
