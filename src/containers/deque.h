// A sequence of byte strings, packed into chunks of a few kilobytes at about a byte of overhead
// each. Changes at either end take O(1), and finding an index O(log n).
//
// A zeroed Deque is empty, and a short one is a single allocation. Whatever changes a deque takes
// a `depth`: how many chunks at each end to leave uncompressed, or zero to compress none.
//
// Ownership: A Deque copies what it is given, which must not be borrowed from that Deque.
// Threads:   No locking inside. Reading changes nothing, so readers may share a Deque.
#pragma once
#include "containers/deque_chunk.h"

constexpr size_t DEQUE_ITEM_MAX = (size_t)1 << 31;

typedef struct Deque {
    void *root; // Null, the only Chunk, or one byte into a Spine.
} Deque;

void deque_free(Deque *deque);
Deque deque_copy(const Deque *deque);
size_t deque_count(const Deque *deque);
size_t deque_chunk_count(const Deque *deque);
size_t deque_memory(const Deque *deque, size_t samples); // Judged by about so many items.
void deque_check(const Deque *deque);                    // Asserts the invariants; O(n).

void deque_push(Deque *deque, End end, Slice text, size_t depth);
void deque_drop(Deque *deque, End end, size_t count, size_t depth); // At most as many as there are.
void deque_insert(Deque *deque, size_t index, Slice text, size_t depth);
void deque_replace(Deque *deque, size_t index, Slice text, size_t depth);

// Removes up to `limit` items that equal `text`, those nearest to `end` first. Returns how many.
size_t deque_remove(Deque *deque, End end, Slice text, size_t limit, size_t depth);

// Reads items in order, away from one end. The deque must not change until deque_cursor_close.
typedef struct DequeCursor {
    const Deque *deque;
    const uint8_t *bytes; // Of the present chunk.
    Chunk *expanded;      // A private copy of that chunk, if it is compressed.
    size_t slot;
    Gap gap;
    End towards;
    Digits digits;
} DequeCursor;

// Starts after the `skip` items that are nearest to `end`. There must be that many.
void deque_cursor_open(DequeCursor *cursor, const Deque *deque, End end, size_t skip);
void deque_cursor_close(DequeCursor *cursor);
bool deque_cursor_next_chunk(DequeCursor *cursor);

ALWAYS_INLINE bool deque_cursor_step(DequeCursor *cursor, Stored *item) {
    while (UNLIKELY(!chunk_step(cursor->bytes, &cursor->gap, cursor->towards, item)))
        if (!deque_cursor_next_chunk(cursor)) return false;
    return true;
}

// False at the far end. `text` lasts until the cursor is used again.
ALWAYS_INLINE bool deque_cursor_next(DequeCursor *cursor, Slice *text) {
    Stored item;
    if (!deque_cursor_step(cursor, &item)) return false;
    *text = stored_text(item, &cursor->digits);
    return true;
}

// Reads on until it has read an item that equals `text`, counting what it reads in `*seen`.
// False if the far end comes first, or `*seen` reaches `limit`.
bool deque_cursor_find(DequeCursor *cursor, Slice text, size_t *seen, size_t limit);
