// Unsigned integers in as few bytes as they need: seven bits to a byte, lowest first, with the top
// bit set on all but the last. For our own memory only: reading checks no bounds.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

constexpr int VARINT_MAX = 10;

ALWAYS_INLINE size_t varint_size(uint64_t value) {
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

// Returns the end of what it wrote.
ALWAYS_INLINE uint8_t *varint_write(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

// Advances `*at` past the integer.
ALWAYS_INLINE uint64_t varint_read(const uint8_t **at) {
    uint64_t byte = *(*at)++, value = byte & 0x7f;
    for (unsigned shift = 7; UNLIKELY(byte & 0x80); shift += 7) {
        byte = *(*at)++;
        value |= (byte & 0x7f) << shift;
    }
    return value;
}
