// A Block of scored members in order: a small sorted set, or a leaf of a large one.
//
// Each item is an entry (entry.h) whose key is the member. A score that is an integer is stored as
// one, in the bytes that it needs, and any other as the eight bytes of a double. Zero has no sign.
// An item's tag is keyhash_tag() of the member's hash.
//
// Ownership: A block copies members, and owns those that are too long to be packed. A Scored that
//            it hands out borrows from it until it next changes; one passed in must not.
#pragma once
#include "base/keyhash.h"
#include "containers/block.h"
#include "containers/entry.h"
#include "containers/scored.h"

constexpr size_t SCORED_BLOCK_MAX = 128;

// The gap before item `index` of a block, or after the last.
typedef struct ScoredCursor {
    const Block *block;
    const uint8_t *packed;
    size_t index;
    struct Leaf *leaf; // The B+tree leaf that holds the block, or null.
} ScoredCursor;

static inline ScoredCursor scored_block_at(const Block *block, size_t index, struct Leaf *leaf) {
    return (ScoredCursor){block, block ? block_item(block, index) : nullptr, index, leaf};
}

// The item after the cursor, which must be in its block.
ALWAYS_INLINE Scored scored_cursor_read(const ScoredCursor *cursor) {
    Scored item;
    const uint8_t *score = entry_unpack_key(cursor->packed, &item.member);
    size_t size = block_sizes(cursor->block)[cursor->index] - (size_t)(score - cursor->packed);
    if (*cursor->packed >> ENTRY_FORM_SHIFT == VALUE_INTEGER)
        item.score = (double)zigzag_decode(load_uint(score, size));
    else memcpy(&item.score, score, sizeof item.score);
    return item;
}

// These two stay within the block, and return false at its edge.
ALWAYS_INLINE bool scored_block_next(ScoredCursor *cursor, Scored *item) {
    if (cursor->index >= block_count(cursor->block)) return false;
    *item = scored_cursor_read(cursor);
    cursor->packed += block_sizes(cursor->block)[cursor->index++];
    return true;
}

ALWAYS_INLINE bool scored_block_previous(ScoredCursor *cursor, Scored *item) {
    if (cursor->index == 0) return false;
    cursor->packed -= block_sizes(cursor->block)[--cursor->index];
    *item = scored_cursor_read(cursor);
    return true;
}

static inline Scored scored_block_get(const Block *block, size_t index) {
    return scored_cursor_read(&(ScoredCursor){block, block_item(block, index), index, nullptr});
}

Block *scored_block_new(const Scored *items, size_t count); // They are in order.
Block *scored_block_copy(const Block *block);
void scored_block_free(Block *block);
size_t scored_block_memory(const Block *block);
void scored_block_check(const Block *block); // Asserts the order and the tags.

bool scored_block_find(const Block *block, Slice member, uint64_t hash, size_t *index);
size_t scored_block_rank(const Block *block, const Bound *bound); // How many items precede it.

void scored_block_insert(Block **block, size_t index, const Scored *item, uint64_t hash);
void scored_block_remove(Block **block, size_t first, size_t count);

// Gives item `index` of `from` a new score and moves it to the gap `place` of `to`, which is
// counted before the move. The two may be one block.
void scored_block_move(Block **from, size_t index, Block **to, size_t place, double score);

// Moves items to a new block, which it returns.
Block *scored_block_cut(Block **block, size_t first, size_t count);
Block *scored_block_join(Block *left, Block *right); // Consumes both.
