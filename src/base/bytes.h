// Loads, stores and copies of short runs of bytes. Keys and values are mostly a few words long,
// where a call into libc costs more than the work. Nothing here reads outside the given range.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "packed integers are little-endian");

ALWAYS_INLINE uint16_t load_u16(const void *from) {
    uint16_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

ALWAYS_INLINE uint32_t load_u32(const void *from) {
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

ALWAYS_INLINE uint64_t load_u64(const void *from) {
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

ALWAYS_INLINE void store_u16(void *to, uint16_t value) { memcpy(to, &value, sizeof value); }
ALWAYS_INLINE void store_u32(void *to, uint32_t value) { memcpy(to, &value, sizeof value); }
ALWAYS_INLINE void store_u64(void *to, uint64_t value) { memcpy(to, &value, sizeof value); }

// Reads a little-endian integer of 0 to 8 bytes, with loads that overlap in the middle.
ALWAYS_INLINE uint64_t load_uint(const void *from, size_t size) {
    const uint8_t *bytes = from;
    if (size >= 4) return load_u32(bytes) | (uint64_t)load_u32(bytes + size - 4) << 8 * (size - 4);
    if (size >= 2) return load_u16(bytes) | (uint64_t)bytes[size - 1] << 8 * (size - 1);
    return size ? bytes[0] : 0;
}

// Writes the low 0 to 8 bytes of `value`.
ALWAYS_INLINE void store_uint(void *to, uint64_t value, size_t size) {
    uint8_t *bytes = to;
    if (size >= 4) {
        store_u32(bytes, (uint32_t)value);
        store_u32(bytes + size - 4, (uint32_t)(value >> 8 * (size - 4)));
    } else if (size >= 2) {
        store_u16(bytes, (uint16_t)value);
        bytes[size - 1] = (uint8_t)(value >> 8 * (size - 1));
    } else if (size) {
        bytes[0] = (uint8_t)value;
    }
}

// Maps integers near zero, of either sign, to small unsigned ones.
ALWAYS_INLINE uint64_t zigzag_encode(int64_t n) { return (uint64_t)n << 1 ^ -((uint64_t)n >> 63); }
ALWAYS_INLINE int64_t zigzag_decode(uint64_t n) { return (int64_t)(n >> 1 ^ -(n & 1)); }

// How many bytes store_uint needs for `value`; none for zero.
ALWAYS_INLINE size_t uint_size(uint64_t value) {
    return value ? 8 - (size_t)__builtin_clzll(value) / 8 : 0;
}

// As memcpy, but the pointers may be null when `size` is zero. Returns the end of the copy.
ALWAYS_INLINE void *bytes_copy(void *to, const void *from, size_t size) {
    char *out = to;
    const char *in = from;
    if (size > 64) {
        memcpy(out, in, size);
    } else if (size > 32) {
        memcpy(out, in, 32);
        memcpy(out + size - 32, in + size - 32, 32);
    } else if (size >= 16) {
        memcpy(out, in, 16);
        memcpy(out + size - 16, in + size - 16, 16);
    } else if (size >= 8) {
        memcpy(out, in, 8);
        memcpy(out + size - 8, in + size - 8, 8);
    } else if (size) {
        store_uint(out, load_uint(in, size), size);
    } else {
        return out;
    }
    return out + size;
}

ALWAYS_INLINE bool bytes_equal(const void *left, const void *right, size_t size) {
    const char *a = left, *b = right;
    if (size > 16) return memcmp(a, b, size) == 0;
    if (size < 8) return load_uint(a, size) == load_uint(b, size);
    return ((load_u64(a) ^ load_u64(b)) | (load_u64(a + size - 8) ^ load_u64(b + size - 8))) == 0;
}
