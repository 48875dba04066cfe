// Bytes seen as a row of bits. Bit 0 is the highest bit of byte 0, as in Redis.
// Ranges are of bits, run from `first` up to but not including `end`, and lie within the bytes.
#pragma once
#include <stddef.h>
#include <stdint.h>

static inline bool bits_get(const char *bytes, uint64_t offset) {
    return (uint8_t)bytes[offset / 8] & 0x80 >> offset % 8;
}

static inline void bits_flip(char *bytes, uint64_t offset) {
    bytes[offset / 8] = (char)(bytes[offset / 8] ^ 0x80 >> offset % 8);
}

// A field of 1 to 64 bits, highest bit first.
uint64_t bits_read(const char *bytes, uint64_t first, unsigned width);
void bits_write(char *bytes, uint64_t first, unsigned width, uint64_t value);

uint64_t bits_count(const char *bytes, uint64_t first, uint64_t end);
uint64_t bits_find(const char *bytes, bool bit, uint64_t first, uint64_t end); // `end` if none.

// Long rows are combined a chunk at a time, so that partial results stay in the nearest cache.
constexpr size_t BITS_CHUNK_SIZE = 512;

typedef enum { BITS_AND, BITS_OR, BITS_XOR, BITS_AND_NOT, BITS_NOR } BitsOperator;

// `out` may be one of the operands.
void bits_combine_chunks(BitsOperator operation, char *out, const char *left, const char *right);
