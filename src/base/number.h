// Integers as decimal text.
#pragma once
#include <stdckdint.h>
#include <stdint.h>

#include "base/slice.h"

// Room for the text of any 64-bit integer or double.
typedef struct Digits {
    char text[40];
} Digits;

// Accept only what slice_from_int64 would print: no spaces, plus sign, leading zero or "-0".
// Text that parses can therefore be stored as an integer and given back unchanged.
bool slice_to_int64(Slice text, int64_t *value);
bool slice_to_uint64(Slice text, uint64_t *value);

// The result points into `digits`.
Slice slice_from_int64(Digits *digits, int64_t value);
Slice slice_from_uint64(Digits *digits, uint64_t value);

// Write at most 20 bytes and return their end.
char *format_int64(char *out, int64_t value);
char *format_uint64(char *out, uint64_t value);

// Returns false on overflow, and then leaves `value` as it was.
static inline bool add_int64(int64_t *value, int64_t delta) {
    int64_t sum;
    if (ckd_add(&sum, *value, delta)) return false;
    *value = sum;
    return true;
}
