#include "base/decimal.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"

constexpr int PLACES = 17;
constexpr int EXPONENT_MAX = 99999;

#define UNITS_IN_ONE 100000000000000000ULL
#define UNITS_LIMIT ((__int128)UNITS_IN_ONE * UNITS_IN_ONE * 10000) // 1e38, which no number reaches

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Takes a leading sign, if there is one, and returns whether it is a minus.
static bool take_sign(Slice *text) {
    if (text->size == 0 || (text->data[0] != '-' && text->data[0] != '+')) return false;
    *text = slice_from(*text, 1);
    return text->data[-1] == '-';
}

// Reads what follows a number's digits: nothing, or the like of "e-5".
static bool parse_exponent(Slice text, int *exponent) {
    *exponent = 0;
    if (text.size == 0) return true;
    if (ascii_lower(text.data[0]) != 'e') return false;
    text = slice_from(text, 1);
    bool negative = take_sign(&text);
    for (size_t i = 0; i < text.size; i++) {
        if (!is_digit(text.data[i]) || *exponent > EXPONENT_MAX) return false;
        *exponent = *exponent * 10 + (text.data[i] - '0');
    }
    if (negative) *exponent = -*exponent;
    return text.size > 0;
}

// Multiplies by a power of ten; false if the result is out of range or loses a digit.
static bool scale(__int128 *units, int power) {
    for (; *units && power < 0; power++, *units /= 10)
        if (*units % 10) return false;
    for (; *units && power > 0; power--, *units *= 10)
        if (*units >= UNITS_LIMIT / 10) return false;
    return true;
}

static bool parse_exact(Slice text, __int128 *units) {
    bool negative = take_sign(&text), after_point = false;
    int places = 0, exponent;
    size_t at = 0;
    for (*units = 0; at < text.size; at++) {
        if (text.data[at] == '.' && !after_point) {
            after_point = true;
            continue;
        }
        if (!is_digit(text.data[at])) break;
        if (!scale(units, 1)) return false;
        *units += text.data[at] - '0';
        places += after_point;
    }
    bool has_digits = at > (size_t)after_point;
    if (!has_digits || !parse_exponent(slice_from(text, at), &exponent)) return false;
    if (!scale(units, PLACES - places + exponent)) return false;
    if (negative) *units = -*units;
    return true;
}

static bool parse_long_double(Slice text, long double *value) {
    DecimalText copy;
    char *end;
    memcpy(copy.text, text.data, text.size);
    copy.text[text.size] = '\0';
    errno = 0;
    *value = strtold(copy.text, &end);
    if (errno == ERANGE && (isinf(*value) || *value == 0)) return false;
    return end == copy.text + text.size && !isspace((uint8_t)copy.text[0]) && !isnan(*value);
}

bool slice_to_decimal(Slice text, Decimal *number) {
    if (text.size == 0 || text.size >= sizeof(DecimalText)) return false;
    number->inexact = !parse_exact(text, &number->units);
    return !number->inexact || parse_long_double(text, &number->value);
}

// Writes exactly PLACES digits.
static char *format_padded(char *out, uint64_t digits) {
    for (int i = PLACES; i-- > 0; digits /= 10) out[i] = (char)('0' + digits % 10);
    return out + PLACES;
}

static char *format_exact(char *out, __int128 units) {
    if (units < 0) *out++ = '-';
    unsigned __int128 size = units < 0 ? -units : units, whole = size / UNITS_IN_ONE;
    if (whole <= UINT64_MAX) {
        out = format_uint64(out, (uint64_t)whole);
    } else {
        out = format_uint64(out, (uint64_t)(whole / UNITS_IN_ONE));
        out = format_padded(out, (uint64_t)(whole % UNITS_IN_ONE));
    }
    *out++ = '.';
    return format_padded(out, (uint64_t)(size - whole * UNITS_IN_ONE));
}

Slice slice_from_decimal(DecimalText *text, Decimal number) {
    char *start = text->text;
    char *end = number.inexact
                    ? start + snprintf(start, sizeof text->text, "%.*Lf", PLACES, number.value)
                    : format_exact(start, number.units);
    while (end[-1] == '0') end--;
    if (end[-1] == '.') end--;
    Slice result = {start, (size_t)(end - start)};
    return slice_equal(result, SLICE("-0")) ? slice_from(result, 1) : result;
}

Decimal decimal_from_int64(int64_t integer) {
    return (Decimal){.units = (__int128)integer * UNITS_IN_ONE};
}

bool decimal_to_int64(Decimal number, int64_t *integer) {
    if (number.inexact) return false;
    *integer = (int64_t)(number.units / UNITS_IN_ONE);
    return decimal_from_int64(*integer).units == number.units;
}

// By way of text, because dividing would round twice.
static long double nearest_long_double(Decimal number) {
    if (number.inexact) return number.value;
    char text[64];
    *format_exact(text, number.units) = '\0';
    return strtold(text, nullptr);
}

Decimal decimal_add(Decimal a, Decimal b) {
    __int128 sum = 0;
    bool exact = !a.inexact && !b.inexact && !ckd_add(&sum, a.units, b.units) &&
                 sum > -UNITS_LIMIT && sum < UNITS_LIMIT;
    if (exact) return (Decimal){.units = sum};
    return (Decimal){.inexact = true, .value = nearest_long_double(a) + nearest_long_double(b)};
}

Decimal decimal_negate(Decimal number) {
    if (number.inexact) return (Decimal){.inexact = true, .value = -number.value};
    return (Decimal){.units = -number.units};
}

// Such as the limit that stands for "no bound", which is thus compared without a conversion.
static bool is_beyond_exact(Decimal number) {
    return number.inexact && fabsl(number.value) > 1e21L;
}

int decimal_compare(Decimal a, Decimal b) {
    if (!a.inexact && !b.inexact) return (a.units > b.units) - (a.units < b.units);
    if (!a.inexact && is_beyond_exact(b)) return b.value > 0 ? -1 : 1;
    long double left = nearest_long_double(a), right = nearest_long_double(b);
    return (left > right) - (left < right);
}

bool decimal_is_finite(Decimal number) { return !number.inexact || isfinite(number.value); }
