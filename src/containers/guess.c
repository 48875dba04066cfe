#include "containers/guess.h"

#include "containers/directory.h"

// A processor drops prefetches beyond the two dozen or so misses that it can have under way.
constexpr size_t GROUP_MAX = 16;

static const Block *block_of(const Guess *guess) {
    return table_blocks(guess->table)[guess->spot.bucket];
}

static void prepare_change(Guess *guess, const Block *block) {
    const Directory *directory = table_directory(guess->table);
    if (directory && directory->due)
        __builtin_prefetch(min_tree_leaf(directory->due, guess->spot.bucket));
    if (!block || (guess->spot.packed && guess->intent != INTENT_REMOVE)) return;
    guess->block = (const char *)block;
    // With what the block's first line lacks of being whole.
    size_t size = (size_t)((const char *)block_item(block, block->count) - guess->block);
    guess->copied_size = (uint32_t)(size + (uintptr_t)block % CACHE_LINE);
}

static void guess_group(Guess *guesses, size_t count) {
    const Block *blocks[GROUP_MAX];
    for (size_t i = 0; i < count; i++) {
        blocks[i] = block_of(&guesses[i]);
        __builtin_prefetch(blocks[i]);
    }
    for (size_t i = 0; i < count; i++) {
        Spot *spot = &guesses[i].spot;
        size_t index;
        if (!block_find_tag(blocks[i], keyhash_tag(guesses[i].hash), &index)) continue;
        *spot = block_spot(blocks[i], spot->bucket, index, block_item(blocks[i], index));
        __builtin_prefetch(spot->packed);
        __builtin_prefetch(spot->packed + spot->size + 1);
    }
    for (size_t i = 0; i < count; i++)
        if (guesses[i].intent != INTENT_READ) prepare_change(&guesses[i], blocks[i]);
}

void guess_all(Guess *guesses, size_t count) {
    for (Guess *guess = guesses; guess < guesses + count; guess++) {
        uint32_t bucket = table_bucket_of(guess->table, guess->hash);
        guess->spot = (Spot){.bucket = bucket};
        guess->copied_size = 0;
        __builtin_prefetch(&table_blocks(guess->table)[bucket]);
    }
    for (size_t first = 0; first < count; first += GROUP_MAX)
        guess_group(guesses + first, MIN(count - first, GROUP_MAX));
}
