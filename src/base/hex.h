// Hexadecimal text, in lower case. The functions that write return the end of what they wrote.
#pragma once
#include <stddef.h>
#include <stdint.h>

static inline char hex_digit(uint64_t bits) { return "0123456789abcdef"[bits & 15]; }
static inline bool hex_is_digit(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); }

// The low `count` digits of `value`, with leading zeros.
static inline char *format_hex(char *out, uint64_t value, size_t count) {
    while (count-- > 0) *out++ = hex_digit(value >> 4 * count);
    return out;
}

// Two digits for each byte.
static inline char *format_hex_bytes(char *out, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) out = format_hex(out, bytes[i], 2);
    return out;
}
