// The decimal digits of a double, by Florian Loitsch's Grisu2.
//
// They always read back as that double, and are nearly always the fewest that do. Libraries give
// the fewest every time, and so would differ from Redis, which prints 1e23 as 9999999999999999e7.
#pragma once
#include <stdint.h>

// `digits` times ten to the `exponent`.
typedef struct ShortDecimal {
    uint64_t digits;
    int exponent;
} ShortDecimal;

ShortDecimal grisu_decimal(double value); // `value` is finite and above zero.
