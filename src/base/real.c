#include "base/real.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/grisu.h"
#include "base/mem.h"

constexpr int PLAIN_DIGITS_MAX = 19; // So many always fit 64 bits.

// The double nearest to the quotient, for operands above zero.
static double divide_exactly(uint64_t dividend, uint64_t divisor) {
    // Both are exact as doubles (a power of ten below 10^23 is), so one division rounds once.
    if (dividend <= (uint64_t)1 << 53) return (double)dividend / (double)divisor;

    // Otherwise find 62 bits or more of the quotient. A remainder sets the last of them, so that
    // the conversion cannot take the quotient for a tie.
    int shift = 62 + __builtin_clzll(dividend) - __builtin_clzll(divisor);
    unsigned __int128 scaled = (unsigned __int128)dividend << shift;
    uint64_t quotient = (uint64_t)(scaled / divisor);
    quotient |= (unsigned __int128)quotient * divisor != scaled;
    return ldexp((double)quotient, -shift);
}

// Reads what nearly all clients send, such as "-12.5", several times faster than strtod.
static bool read_plain(Slice text, double *value) {
    bool negative = text.size > 0 && text.data[0] == '-';
    uint64_t digits = 0, scale = 1;
    size_t count = 0;
    bool in_fraction = false;
    for (size_t i = negative; i < text.size; i++) {
        unsigned digit = (unsigned char)text.data[i] - '0';
        if (digit <= 9 && count++ < PLAIN_DIGITS_MAX) {
            digits = digits * 10 + digit;
            if (in_fraction) scale *= 10;
        } else if (text.data[i] == '.' && !in_fraction) {
            in_fraction = true;
        } else {
            return false;
        }
    }
    double magnitude = scale == 1 ? (double)digits : divide_exactly(digits, scale);
    *value = negative ? -magnitude : magnitude;
    return count > 0;
}

// Whether strtod reads all of the text as a number.
static bool read_any(Slice text, double *value, bool *in_range) {
    char *copy = mem_copy_text(text), *end;
    errno = 0;
    *value = strtod(copy, &end);
    *in_range = errno != ERANGE || (isfinite(*value) && *value != 0);
    bool valid = end == copy + text.size && !isnan(*value);
    mem_free(copy);
    return valid;
}

bool slice_to_double(Slice text, double *value) {
    if (read_plain(text, value)) return true;
    if (text.size == 0 || isspace((unsigned char)text.data[0])) return false;
    bool in_range;
    return read_any(text, value, &in_range) && in_range;
}

bool slice_to_double_loosely(Slice text, double *value) {
    return read_plain(text, value) || read_any(text, value, &(bool){});
}

static char *put(char *out, Slice text) { return bytes_copy(out, text.data, text.size); }
static char *put_zeros(char *out, int count) { return (char *)memset(out, '0', count) + count; }

char *format_scaled(char *out, Slice digits, int exponent) {
    int whole = (int)digits.size + exponent;
    if (exponent >= 0) return put_zeros(put(out, digits), exponent);
    if (whole <= 0) return put(put_zeros(put(out, SLICE("0.")), -whole), digits);
    out = put(out, slice_prefix(digits, (size_t)whole));
    return put(put(out, SLICE(".")), slice_from(digits, (size_t)whole));
}

// The choice of notation is Redis's.
static char *put_decimal(char *out, Slice digits, int exponent) {
    int decimals = (int)digits.size - 1, magnitude = decimals + exponent;
    bool is_plain = exponent >= 0 ? exponent < 8 : exponent > -7 || abs(magnitude) < 4;
    if (is_plain) return format_scaled(out, digits, exponent);
    out = put(format_scaled(out, digits, -decimals), magnitude < 0 ? SLICE("e-") : SLICE("e+"));
    return put(out, slice_from_int64(&(Digits){}, abs(magnitude)));
}

static char *put_magnitude(char *out, double magnitude) {
    int64_t integer;
    if (double_to_int64(magnitude, &integer)) return format_int64(out, integer);
    if (!isfinite(magnitude)) return put(out, isnan(magnitude) ? SLICE("nan") : SLICE("inf"));
    ShortDecimal decimal = grisu_decimal(magnitude);
    return put_decimal(out, slice_from_uint64(&(Digits){}, decimal.digits), decimal.exponent);
}

Slice slice_from_double(Digits *digits, double value) {
    char *out = digits->text;
    if (signbit(value) && !isnan(value)) *out++ = '-';
    return (Slice){digits->text, (size_t)(put_magnitude(out, fabs(value)) - digits->text)};
}
