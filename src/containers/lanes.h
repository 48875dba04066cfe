// Sixteen bytes at a time, with the vector instructions that every x86-64 and arm64 has.
// Both functions read all sixteen, whatever `count` is, and look at the first `count` of them.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

enum { LANES = 16 }; // GCC takes no constexpr in an attribute.

typedef uint8_t Lanes __attribute__((vector_size(LANES), aligned(1), may_alias));

// The first `count` bytes, and zeros after them.
ALWAYS_INLINE Lanes lanes_first(Lanes bytes, size_t count) {
    static const uint8_t ones_then_zeros[2 * LANES] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                       255, 255, 255, 255, 255, 255, 255, 255};
    return bytes & *(const Lanes *)(ones_then_zeros + LANES - MIN(count, LANES));
}

ALWAYS_INLINE Lanes lanes_equal(const uint8_t *bytes, size_t count, uint8_t wanted) {
    return lanes_first((Lanes)(*(const Lanes *)bytes == wanted), count);
}

#if defined(__x86_64__)
#include <emmintrin.h>

// Bit i is set if byte i is `wanted`.
ALWAYS_INLINE unsigned lanes_match(const uint8_t *bytes, size_t count, uint8_t wanted) {
    return (unsigned)_mm_movemask_epi8((__m128i)lanes_equal(bytes, count, wanted));
}

ALWAYS_INLINE size_t lanes_sum(const uint8_t *bytes, size_t count) {
    Lanes first = lanes_first(*(const Lanes *)bytes, count);
    __m128i halves = _mm_sad_epu8((__m128i)first, _mm_setzero_si128());
    return (size_t)_mm_cvtsi128_si32(halves) + (size_t)_mm_extract_epi16(halves, 4);
}
#else
#include <arm_neon.h>

ALWAYS_INLINE unsigned lanes_match(const uint8_t *bytes, size_t count, uint8_t wanted) {
    const Lanes weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits = (uint8x16_t)(lanes_equal(bytes, count, wanted) & weights);
    return vaddv_u8(vget_low_u8(bits)) | (unsigned)vaddv_u8(vget_high_u8(bits)) << 8;
}

ALWAYS_INLINE size_t lanes_sum(const uint8_t *bytes, size_t count) {
    return vaddlvq_u8((uint8x16_t)lanes_first(*(const Lanes *)bytes, count));
}
#endif
