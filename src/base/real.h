// Doubles as text, as Redis reads and prints them.
#pragma once
#include "base/number.h"

// Accepts infinities. Refuses NaN, surrounding spaces and values out of range.
bool slice_to_double(Slice text, double *value);

// For the ends of a range of scores, where Redis also takes leading spaces, empty text as zero,
// and a value out of range as the nearest one.
bool slice_to_double_loosely(Slice text, double *value);

// Short text that reads back as `value`. The result points into `digits`.
Slice slice_from_double(Digits *digits, double value);

// Writes `digits` times ten to the `exponent` in full, as in 1200, 1.2 or 0.012. Returns the end.
char *format_scaled(char *out, Slice digits, int exponent);

// Whether `value` is an integer within 2^62 of zero. Minus zero counts as zero.
static inline bool double_to_int64(double value, int64_t *integer) {
    if (!(value >= -0x1p62 && value <= 0x1p62)) return false;
    *integer = (int64_t)value;
    return (double)*integer == value;
}
