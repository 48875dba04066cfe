// Strings as bitmaps, and the compressed form of those that are nearly all zeros.
//
// A compressed string is a TYPE_BITMAP object: its size and the set of the offsets of its ones.
// Nothing but memory use tells it from the plain string, and either may replace the other.
//
// Ownership: A Bitmap borrows from a Value until that changes. Returned Values are the caller's.
// Threads:   No locking inside. Readers may run side by side.
#pragma once
#include "containers/bits.h"
#include "containers/int_set.h"
#include "types/type.h"

extern const ValueType bitmap_type;

// A string of any form, for reading. A zeroed one is the empty string.
typedef struct Bitmap {
    const char *bytes; // Null if it is compressed.
    IntSet ones;       // Only if it is compressed.
    size_t size;       // In bytes.
} Bitmap;

// `string` may also be VALUE_NONE. The bytes of an integer point into `digits`.
Bitmap bitmap_of(Value string, Digits *digits);

// For these, zeros follow the end of the string.
bool bitmap_get(Bitmap bitmap, uint64_t offset);
uint64_t bitmap_field(Bitmap bitmap, uint64_t first, unsigned width);
void bitmap_copy_bytes(Bitmap bitmap, size_t start, size_t size, char *out);

// These take ranges within the string, as in containers/bits.h.
uint64_t bitmap_count(Bitmap bitmap, uint64_t first, uint64_t end);
uint64_t bitmap_find(Bitmap bitmap, bool bit, uint64_t first, uint64_t end);

// Compresses `bytes`, with zeros after them up to `size`, if the ones are few enough to pay for
// slower access. Gives up early on ordinary strings.
bool bitmap_compress(Slice bytes, size_t size, Value *compressed);

IntSet bitmap_ones_of(Slice bytes);               // A new set of the offsets of its ones.
Value bitmap_from_ones(IntSet ones, size_t size); // A compressed string, which takes over the set.

// These take a compressed string. A field must lie within its size.
Value bitmap_expand(Value compressed); // The same bytes as a heap string.
void bitmap_grow(Value compressed, size_t size);
void bitmap_set_field(Value compressed, uint64_t first, unsigned width, uint64_t value);
bool bitmap_is_crowded(Value compressed); // Whether it is time to expand it.
