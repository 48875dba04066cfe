// One allocation of a deque's items, back to back, with slack at both ends:
//
//   header  slack  joint item joint item joint  slack
//
// Each item has a one-byte code that tells its form and size. A joint is the XOR of the codes on
// its two sides, with zero past either end. Whoever knows one of them learns the other, so one
// byte per item serves walks in both directions.
//
// Ownership:  A function that takes a chunk's `place` may move it. Gaps stay valid when it does.
// Invariants: 1. Only a chunk of a single item is larger than CHUNK_BYTES.
//             2. An item that is the canonical text of an integer is stored as that integer, so
//                equal items have equal codes and bytes.
//             3. Of a compressed chunk, only `count` and `size` may be read.
#pragma once
#include "base/number.h"

constexpr size_t CHUNK_BYTES = 4096;

typedef enum { END_FRONT, END_BACK } End;

static inline End end_opposite(End end) { return end == END_FRONT ? END_BACK : END_FRONT; }

typedef struct Chunk {
    uint32_t size;     // Of the joints and items, when not compressed.
    uint32_t capacity; // Of `room`. A compressed chunk fills it.
    uint16_t start;    // Where in `room` the first joint is.
    uint16_t count : 14, compressed : 1, incompressible : 1;
    uint8_t room[];
} Chunk;

enum {
    ITEM_NONE,
    ITEM_INTEGER,                 // Plus 0 to 8: that many bytes, zigzag-encoded.
    ITEM_LONG = ITEM_INTEGER + 9, // Bytes, with their 32-bit size before and after.
    ITEM_SHORT,                   // Plus the size: just the bytes.
    ITEM_SHORT_MAX = UINT8_MAX - ITEM_SHORT,
};

// An item that is ready to be stored or looked for. It borrows the text that it was made from.
typedef struct Item {
    Slice text;
    uint64_t bits; // Of an integer.
    size_t width;  // What it takes between two joints.
    uint8_t code;
} Item;

// A place between two items, or at an end.
typedef struct Gap {
    uint32_t offset; // Of its joint, from the first.
    uint8_t left;    // The code of the item before it.
} Gap;

Item item_of(Slice text);

Chunk *chunk_new(size_t size_hint);
Chunk *chunk_copy(const Chunk *chunk);
Gap chunk_seek(const Chunk *chunk, size_t index); // The gap before that item; `count` is allowed.
void chunk_insert(Chunk **place, Gap gap, const Item *item);     // If chunk_fits.
void chunk_erase(Chunk **place, Gap from, Gap to, size_t count); // The `count` items between.
Chunk *chunk_split(Chunk **place, Gap gap, size_t index);        // Returns the part after `gap`.
void chunk_join(Chunk **place, Chunk *next);                     // If chunk_joins. Frees `next`.
void chunk_trim(Chunk **place);                                  // Gives back spare room.
void chunk_compress(Chunk **place);                              // Unless that saves nothing.
void chunk_expand(Chunk **place);                                // If it is compressed.
Chunk *chunk_copy_expanded(const Chunk *compressed);
void chunk_check(const Chunk *chunk); // Asserts the invariants; O(n).

static inline bool chunk_fits(const Chunk *chunk, const Item *item) {
    return chunk->count == 0 || sizeof(Chunk) + chunk->size + item->width + 1 <= CHUNK_BYTES;
}

static inline bool chunk_joins(const Chunk *chunk, const Chunk *next) {
    return sizeof(Chunk) + chunk->size + next->size - 1 <= CHUNK_BYTES;
}

static inline const uint8_t *chunk_bytes(const Chunk *chunk) { return chunk->room + chunk->start; }

static inline Gap chunk_end(const Chunk *chunk, End end) {
    if (end == END_FRONT) return (Gap){0, ITEM_NONE};
    return (Gap){chunk->size - 1, chunk_bytes(chunk)[chunk->size - 1]};
}

// An item as it lies in a chunk.
typedef struct Stored {
    const uint8_t *bytes;
    uint32_t width;
    uint8_t code;
} Stored;

// Moves `gap` over one item towards `end` and gives that item. False if `gap` is at that end.
ALWAYS_INLINE bool chunk_step(const uint8_t *bytes, Gap *gap, End end, Stored *item) {
    const uint8_t *joint = bytes + gap->offset;
    uint8_t code = end == END_BACK ? *joint ^ gap->left : gap->left;
    uint32_t width;
    if (LIKELY(code >= ITEM_SHORT)) width = code - ITEM_SHORT;
    else if (code == ITEM_NONE) return false;
    else if (code < ITEM_LONG) width = code - ITEM_INTEGER;
    else width = load_u32(end == END_BACK ? joint + 1 : joint - 4) + 8;

    if (end == END_BACK) {
        *item = (Stored){joint + 1, width, code};
        *gap = (Gap){gap->offset + width + 1, code};
    } else {
        *item = (Stored){joint - width, width, code};
        *gap = (Gap){gap->offset - width - 1, item->bytes[-1] ^ code};
    }
    return true;
}

// The text of an integer points into `digits`, and any other into the chunk.
ALWAYS_INLINE Slice stored_text(Stored item, Digits *digits) {
    if (LIKELY(item.code >= ITEM_SHORT)) return (Slice){(const char *)item.bytes, item.width};
    if (item.code == ITEM_LONG) return (Slice){(const char *)item.bytes + 4, item.width - 8};
    return slice_from_int64(digits, zigzag_decode(load_uint(item.bytes, item.width)));
}

ALWAYS_INLINE bool stored_equals(Stored stored, const Item *item) {
    if (stored.code != item->code) return false;
    if (stored.code < ITEM_LONG) return load_uint(stored.bytes, stored.width) == item->bits;
    return slice_equal(stored_text(stored, nullptr), item->text);
}
