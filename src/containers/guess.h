// Many lookups at once. One lookup is a chain of cache misses: directory, block, entry. Taking many
// through each link in turn makes their misses overlap, and leaves each with a guess at its entry,
// so that the lookup itself has only the key to compare.
//
// Ownership: A guess is good for as long as a Spot is.
#pragma once
#include "containers/table.h"

// What is about to be done with the key, which decides what else is worth fetching.
typedef enum { INTENT_READ, INTENT_WRITE, INTENT_REMOVE } Intent;

typedef struct Guess {
    const Table *table;
    uint64_t hash;
    Spot spot; // The first entry with the hash's tag. With `packed` null, the key is absent.
    Intent intent;
    uint32_t copied_size; // Of `block`, if it is about to be copied; else 0.
    const char *block;
} Guess;

// Fills in the spots.
void guess_all(Guess *guesses, size_t count);

// Adding or removing an entry copies its block, which is too much to fetch for all the guesses at
// once. This is for shortly before the guess is used, and is harmless even if that is stale.
static inline void guess_prefetch_block(const Guess *guess) {
    for (size_t at = CACHE_LINE; at < guess->copied_size; at += CACHE_LINE)
        __builtin_prefetch(guess->block + at);
}
