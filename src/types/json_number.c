#include "types/json_number.h"

#include <math.h>
#include <stdlib.h>

#include "base/grisu.h"
#include "base/real.h"

constexpr int SAFE_DIGITS = 15;    // No two decimals of so many digits are the same normal double.
constexpr int SAFE_EXPONENT = 290; // With those digits, well inside the normal doubles.
constexpr int EXACT_POWER = 22;    // The last power of ten that a double holds exactly.
constexpr int DIGITS_MAX = 19;     // So many always fit 64 bits.
constexpr int PLAIN_ZEROS_MAX = 4; // Past these two, text has an exponent.
constexpr int PLAIN_WHOLE_MAX = 16;

static const double powers_of_ten[EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

static const struct {
    int bits, least_exponent; // Of the significand, and of its last bit in a subnormal.
    double max;
} formats[] = {
    [JSON_FP32] = {24, -149, 0x1.fffffep127},
    [JSON_FP16] = {11, -24, 0x1.ffcp15},
    [JSON_BF16] = {8, -133, 0x1.fep127},
};

static int count_digits(uint64_t digits) {
    int count = 1;
    for (uint64_t bound = 10; count <= DIGITS_MAX && digits >= bound; bound *= 10) count++;
    return count;
}

static JsonNumber make_real(bool negative, uint64_t digits, int exponent) {
    for (; digits && digits % 10 == 0; digits /= 10) exponent++;
    return (JsonNumber){digits, digits ? exponent : 0, negative, true};
}

static double decimal_to_double(uint64_t digits, int exponent) {
    // With two exact operands, the result is rounded once.
    if (digits <= (uint64_t)1 << 53 && abs(exponent) <= EXACT_POWER) {
        double power = powers_of_ten[abs(exponent)];
        return exponent < 0 ? (double)digits / power : (double)digits * power;
    }
    char text[48], *end = format_uint64(text, digits);
    *end++ = 'e';
    *format_int64(end, exponent) = '\0';
    return strtod(text, nullptr);
}

static double round_to(JsonPrecision precision, double magnitude) {
    if (precision == JSON_FP64 || magnitude == 0 || !isfinite(magnitude)) return magnitude;
    int last_bit = ilogb(magnitude) + 1 - formats[precision].bits;
    last_bit = MAX(last_bit, formats[precision].least_exponent);
    double rounded = ldexp(nearbyint(ldexp(magnitude, -last_bit)), last_bit);
    return rounded > formats[precision].max ? INFINITY : rounded;
}

// Grisu's digits may be more than a double needs, and are far more than a narrower format does.
static ShortDecimal shortest(double magnitude, JsonPrecision precision) {
    ShortDecimal full = grisu_decimal(magnitude);
    int kept = precision == JSON_FP64 ? SAFE_DIGITS : 1;
    for (int cut = count_digits(full.digits) - kept; cut > 0; cut--) {
        uint64_t unit = (uint64_t)powers_of_ten[cut], below = full.digits / unit;
        bool above_is_nearer = full.digits % unit >= unit / 2;
        uint64_t candidates[] = {below + above_is_nearer, below + !above_is_nearer};
        for (size_t i = 0; i < COUNT_OF(candidates); i++) {
            double value = decimal_to_double(candidates[i], full.exponent + cut);
            if (round_to(precision, value) == magnitude)
                return (ShortDecimal){candidates[i], full.exponent + cut};
        }
    }
    return full;
}

bool json_real(double value, JsonPrecision precision, JsonNumber *number) {
    double magnitude = round_to(precision, fabs(value));
    if (!isfinite(magnitude)) return false;
    ShortDecimal decimal = magnitude == 0 ? (ShortDecimal){} : shortest(magnitude, precision);
    *number = make_real(signbit(value), decimal.digits, decimal.exponent);
    return true;
}

// The real as it is written, unless its digits or its exponent are too many to hold.
static bool read_decimal(Slice text, JsonNumber *number) {
    const char *at = text.data + (text.data[0] == '-'), *end = text.data + text.size;
    uint64_t digits = 0;
    int64_t exponent = 0, written = 0;
    for (bool in_fraction = false; at < end && ascii_lower(*at) != 'e'; at++) {
        if (*at == '.') {
            in_fraction = true;
            continue;
        }
        if (digits >= (uint64_t)1e18) return false;
        digits = digits * 10 + (uint64_t)(*at - '0');
        exponent -= in_fraction;
    }
    if (at < end) {
        bool down = *++at == '-';
        for (at += *at == '-' || *at == '+'; at < end && written <= INT32_MAX; at++)
            written = written * 10 + (*at - '0');
        exponent += down ? -written : written;
    }
    if (written > INT32_MAX || llabs(exponent) > SAFE_EXPONENT) return false;
    *number = make_real(text.data[0] == '-', digits, (int)exponent);
    return abs(number->exponent) <= SAFE_EXPONENT;
}

bool json_number_parse(Slice text, JsonNumber *number) {
    int64_t integer;
    if (slice_to_int64(text, &integer)) {
        *number = json_integer(integer);
        return true;
    }
    *number = (JsonNumber){};
    if (slice_to_uint64(text, &number->digits)) return true;

    bool was_read = read_decimal(text, number);
    int count = count_digits(number->digits);
    if (was_read && count <= SAFE_DIGITS) return true;
    double value;
    if (!slice_to_double_loosely(text, &value) || !isfinite(value)) return false;
    // Most senders write the fewest digits already, which is cheaper to see than to find them.
    if (was_read && count <= count_digits(grisu_decimal(fabs(value)).digits)) return true;
    return json_real(value, JSON_FP64, number);
}

// The notation is RedisJSON's, in which a real never looks like an integer.
static char *put_real(char *out, Slice digits, int exponent) {
    int whole = (int)digits.size + exponent;
    if (whole > PLAIN_WHOLE_MAX || whole < -PLAIN_ZEROS_MAX) {
        out = format_scaled(out, digits, 1 - (int)digits.size);
        *out++ = 'e';
        return format_int64(out, whole - 1);
    }
    out = format_scaled(out, digits, exponent);
    return exponent >= 0 ? bytes_copy(out, ".0", 2) : out;
}

Slice json_number_text(Digits *digits, JsonNumber number) {
    char *out = digits->text;
    if (number.negative) *out++ = '-';
    if (number.is_real)
        out = put_real(out, slice_from_uint64(&(Digits){}, number.digits), number.exponent);
    else out = format_uint64(out, number.digits);
    return (Slice){digits->text, (size_t)(out - digits->text)};
}

double json_number_double(JsonNumber number) {
    double magnitude =
        number.is_real ? decimal_to_double(number.digits, number.exponent) : (double)number.digits;
    return number.negative ? -magnitude : magnitude;
}

bool json_number_int64(JsonNumber number, int64_t *value) {
    if (number.is_real || number.digits > (uint64_t)INT64_MAX + number.negative) return false;
    *value = (int64_t)(number.negative ? -number.digits : number.digits);
    return true;
}

// A long double holds every double and every 64-bit integer.
static long double widen(JsonNumber number) {
    if (number.is_real) return json_number_double(number);
    return number.negative ? -(long double)number.digits : (long double)number.digits;
}

int json_number_compare(JsonNumber a, JsonNumber b) {
    long double left = widen(a), right = widen(b);
    return (left > right) - (left < right);
}
