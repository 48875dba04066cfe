// The numbers of INCRBYFLOAT and its relatives.
//
// Redis computes in long doubles and prints 17 places, so 128 + 0.1 gives 128.10000000000000001.
// Here a number with up to 21 digits before the point and 17 after it is exact, and so are sums
// within that range. Any other number is a long double and behaves as in Redis.
#pragma once
#include <stdint.h>

#include "base/slice.h"

typedef struct Decimal {
    bool inexact;
    union {
        __int128 units;    // Of 1e-17, if exact. A zeroed Decimal is 0.
        long double value; // Otherwise.
    };
} Decimal;

// Room for the text of any long double. Longer text is refused.
typedef struct DecimalText {
    char text[5120];
} DecimalText;

// Accepts infinities. Refuses NaN, surrounding spaces and values out of a long double's range.
bool slice_to_decimal(Slice text, Decimal *number);

// A finite number, without exponent or trailing zeros. The result points into `text`.
Slice slice_from_decimal(DecimalText *text, Decimal number);

Decimal decimal_from_int64(int64_t integer);
bool decimal_to_int64(Decimal number, int64_t *integer); // False unless it is exactly one.

Decimal decimal_add(Decimal a, Decimal b); // The sum may not be finite.
Decimal decimal_negate(Decimal number);
int decimal_compare(Decimal a, Decimal b); // Negative, zero or positive. Neither may be NaN.
bool decimal_is_finite(Decimal number);
