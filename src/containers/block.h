// A sequence of short items in one allocation, each with a one-byte tag to find it by:
//
//   count  stamp size  tag 0 ... tag n-1  size 0 ... size n-1  item 0 ... item n-1
//
// There is no pointer, header or rounding per item, and one vector compare finds the candidates.
//
// Ownership:  Any change may move the block, so it takes the address of the one pointer to it.
//             Bytes passed in must lie outside the block. Null is the empty block.
// Invariants: 1. An item has 1 to BLOCK_ITEM_MAX bytes.
//             2. The allocation is block_memory() bytes, which follows from the contents and
//                lets a vector be loaded from any tag or size.
#pragma once
#include <stdint.h>

#include "containers/lanes.h"

constexpr size_t BLOCK_ITEM_MAX = UINT8_MAX;
constexpr int BLOCK_COUNT_MAX = UINT16_MAX;

typedef struct Block {
    uint16_t count;
    uint8_t stamp_size; // How many bytes at the end of each item are its stamp; see table.h.
    uint8_t tags[];
} Block;

typedef struct BlockItem {
    const uint8_t *bytes;
    uint8_t size, tag;
} BlockItem;

static inline size_t block_count(const Block *block) { return block ? block->count : 0; }

static inline uint8_t *block_sizes(const Block *block) {
    return (uint8_t *)block->tags + block->count;
}

// With `index` equal to the count, this is the end of the last item.
ALWAYS_INLINE uint8_t *block_item(const Block *block, size_t index) {
    uint8_t *sizes = block_sizes(block), *item = sizes + block->count;
    for (; index > LANES; index -= LANES, sizes += LANES) item += lanes_sum(sizes, LANES);
    return item + lanes_sum(sizes, index);
}

// Bit i is set if item `first + i` has the tag. `first` is below the count.
ALWAYS_INLINE unsigned block_match(const Block *block, size_t first, uint8_t tag) {
    return lanes_match(block->tags + first, block->count - first, tag);
}

// Finds the first item with the tag.
ALWAYS_INLINE bool block_find_tag(const Block *block, uint8_t tag, size_t *index) {
    for (size_t first = 0; first < block_count(block); first += LANES) {
        unsigned matches = block_match(block, first, tag);
        if (!matches) continue;
        *index = first + (size_t)__builtin_ctz(matches);
        return true;
    }
    return false;
}

Block *block_new(const BlockItem *items, size_t count, uint8_t stamp_size);
Block *block_copy(const Block *block);
void block_free(Block *block);
size_t block_memory(const Block *block);

void block_list(const Block *block, BlockItem *items);          // Fills in one for each item.
void block_append(Block **block, BlockItem item);               // The block is not empty.
void block_insert(Block **block, size_t index, BlockItem item); // Likewise.
void block_remove(Block **block, size_t index);

// Gives an item another size and returns it. Its bytes are left for the caller to fill in.
uint8_t *block_resize_item(Block **block, size_t index, size_t size);
