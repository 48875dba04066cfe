// The array of a deque's chunks, with slack at both ends.
//
// Items are numbered from an arbitrary origin and each slot knows the number of its first item.
// Finding an index is therefore a binary search, and a change renumbers only its shorter side,
// which at either end is nothing.
//
// Invariants: 1. No chunk is empty, and the two at the ends are not compressed.
//             2. A slot's `first` is that of the slot before it plus that one's count.
// An edit may break both for a range of slots, and leave null chunks there, until spine_mend.
#pragma once
#include "containers/deque_chunk.h"

typedef struct SpineSlot {
    Chunk *chunk;
    int64_t first;
} SpineSlot;

typedef struct Spine {
    size_t item_count;
    size_t length, capacity; // Of `slots` and of `room`.
    SpineSlot *slots;        // Points into `room`.
    SpineSlot room[];
} Spine;

Spine *spine_new(Chunk *only);
Spine *spine_copy(const Spine *spine);

// Returns the slot of the item at `*index`, and makes `*index` count from that slot's first item.
// The index after the last item belongs to the last slot.
size_t spine_locate(const Spine *spine, size_t *index);

// Puts a chunk before the slot `at`, which may be `length`. To be followed by spine_mend.
void spine_insert(Spine **place, size_t at, Chunk *chunk);

// Restores the invariants after edits to the slots from `from` up to `to`, and joins small chunks
// there. Unless `depth` is zero, chunks that have that many others on each side get compressed.
void spine_mend(Spine **place, size_t from, size_t to, size_t depth);
