// BITOP's operators, over bitmaps of any form.
#pragma once
#include "types/bitmap.h"

// Each is described by the bits that it sets.
typedef enum {
    BITMAP_AND,
    BITMAP_OR,
    BITMAP_XOR,
    BITMAP_NOT,   // Takes one source.
    BITMAP_DIFF,  // Those of the first source and no other. The next two also take two or more.
    BITMAP_DIFF1, // Those of some other source but not the first.
    BITMAP_ANDOR, // Those of the first source and some other.
    BITMAP_ONE,   // Those of exactly one source.
} BitmapOperator;

// Returns a heap string or a compressed one, of `size` bytes: that of the longest source, not zero.
Value bitmap_combine(BitmapOperator operation, const Bitmap *sources, size_t count, size_t size);
