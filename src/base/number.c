#include "base/number.h"

bool slice_to_uint64(Slice text, uint64_t *value) {
    if (text.size == 0 || text.size > 20 || (text.data[0] == '0' && text.size > 1)) return false;
    uint64_t sum = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned char)text.data[i] - '0';
        if (digit > 9) return false;
        // Only a twentieth digit can overflow.
        if (UNLIKELY(i == 19) && sum > (UINT64_MAX - digit) / 10) return false;
        sum = sum * 10 + digit;
    }
    *value = sum;
    return true;
}

bool slice_to_int64(Slice text, int64_t *value) {
    bool negative = text.size > 0 && text.data[0] == '-';
    uint64_t magnitude;
    if (!slice_to_uint64(negative ? slice_from(text, 1) : text, &magnitude)) return false;
    if (magnitude - negative > INT64_MAX) return false; // "-0" wraps around and is refused too.
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

// The eight decimal digits of a value below 10^8, one to a byte with the first in the lowest.
// Each step divides all the lanes of the word at once, by multiplying with a reciprocal.
static uint64_t eight_digits(uint64_t value) {
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

char *format_uint64(char *out, uint64_t value) {
    const uint64_t ascii_zeros = 0x3030303030303030, group = 100000000;
    if (value < 10) {
        *out = (char)('0' + value);
        return out + 1;
    }
    if (value >= group) {
        out = format_uint64(out, value / group);
        store_u64(out, eight_digits(value % group) | ascii_zeros);
        return out + 8;
    }
    uint64_t digits = eight_digits(value);
    unsigned leading_zeros = (unsigned)__builtin_ctzll(digits) / 8;
    store_u64(out, (digits | ascii_zeros) >> 8 * leading_zeros);
    return out + 8 - leading_zeros;
}

char *format_int64(char *out, int64_t value) {
    if (value >= 0) return format_uint64(out, (uint64_t)value);
    *out = '-';
    return format_uint64(out + 1, -(uint64_t)value);
}

Slice slice_from_int64(Digits *digits, int64_t value) {
    return slice_filled(digits->text, sizeof digits->text, format_int64(digits->text, value));
}

Slice slice_from_uint64(Digits *digits, uint64_t value) {
    return slice_filled(digits->text, sizeof digits->text, format_uint64(digits->text, value));
}
