// What the files of bitmap commands share.
#pragma once
#include "commands/key.h"

// A bit's offset. With a `field_width`, "#n" also stands for that of the n-th such field.
[[nodiscard]] bool arg_bit_offset(Call *call, size_t index, unsigned field_width, uint64_t *offset);

// These change a key that is a string or missing, and choose its form. Each returns whether it
// changed anything, and then key_changed is due.
bool key_bitmap_grow(Call *call, Key *key, uint64_t bit_count);
// The field lies within the string, and `old` is what it holds.
bool key_bitmap_write(Call *call, Key *key, uint64_t first, unsigned width, uint64_t old,
                      uint64_t value);

// key_bitmap, for a key that is known to be a string or missing.
Bitmap key_as_bitmap(Call *call, Key *key);
