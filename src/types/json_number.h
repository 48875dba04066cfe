// JSON's numbers: integers, exact from -2^63 to 2^64 - 1, and reals, which are finite doubles.
//
// A real is kept as the fewest decimal digits that read back as its double. That is smaller than
// the double for most, and lets it go from text to text with no conversion.
#pragma once
#include "base/number.h"

typedef struct JsonNumber {
    uint64_t digits; // Those of a real have no trailing zero.
    int exponent;    // Of ten. Zero for an integer.
    bool negative, is_real;
} JsonNumber;

typedef enum { JSON_FP64, JSON_FP32, JSON_FP16, JSON_BF16 } JsonPrecision;

static inline JsonNumber json_integer(int64_t value) {
    uint64_t bits = (uint64_t)value;
    return (JsonNumber){.digits = value < 0 ? -bits : bits, .negative = value < 0};
}

// The nearest real of that precision. False if it is not finite.
[[nodiscard]] bool json_real(double value, JsonPrecision precision, JsonNumber *number);

// `text` follows JSON's grammar. False if it is too large for a double.
[[nodiscard]] bool json_number_parse(Slice text, JsonNumber *number);

Slice json_number_text(Digits *digits, JsonNumber number); // The result points into `digits`.
double json_number_double(JsonNumber number);
bool json_number_int64(JsonNumber number, int64_t *value); // False for a real or too large a one.
int json_number_compare(JsonNumber a, JsonNumber b);       // Exact; -1, 0 or 1.
