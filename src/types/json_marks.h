// Finding bytes in text eight at a time. A mark is the top bit of a byte of the word. The lowest
// mark is always right; a borrow may set false ones above it.
#pragma once
#include <stddef.h>
#include <stdint.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

static inline uint64_t marks_high(uint64_t word) { return word & EACH_BYTE(0x80); }

static inline uint64_t marks_below(uint64_t word, char ascii) {
    return marks_high((word - EACH_BYTE(ascii)) & ~word);
}

static inline uint64_t marks_equal(uint64_t word, char byte) {
    return marks_below(word ^ EACH_BYTE(byte), 1);
}

static inline size_t marks_first(uint64_t marks) { return (size_t)__builtin_ctzll(marks) / 8; }
