#include "containers/bits.h"

#include "base/bytes.h"
#include "base/simd.h"

// A field spans up to nine bytes. These are those bytes as one big-endian number.
typedef struct Span {
    unsigned __int128 bits;
    size_t size;
    unsigned shift; // The bits after the field.
} Span;

static Span load_span(const char *bytes, uint64_t first, unsigned width) {
    unsigned used = first % 8 + width;
    Span span = {.size = (used + 7) / 8, .shift = -used % 8};
    for (size_t i = 0; i < span.size; i++)
        span.bits = span.bits << 8 | (uint8_t)bytes[first / 8 + i];
    return span;
}

static uint64_t low_bits(unsigned width) { return UINT64_MAX >> (64 - width); }

uint64_t bits_read(const char *bytes, uint64_t first, unsigned width) {
    Span span = load_span(bytes, first, width);
    return (uint64_t)(span.bits >> span.shift) & low_bits(width);
}

void bits_write(char *bytes, uint64_t first, unsigned width, uint64_t value) {
    Span span = load_span(bytes, first, width);
    uint64_t changed = ((uint64_t)(span.bits >> span.shift) ^ value) & low_bits(width);
    span.bits ^= (unsigned __int128)changed << span.shift;
    for (size_t i = span.size; i-- > 0; span.bits >>= 8) bytes[first / 8 + i] = (char)span.bits;
}

// A full adder in every bit position: adds two rows to `sum` and stores the carries.
ALWAYS_INLINE void add_rows(U64x4 *carry, U64x4 *sum, const U64x4 rows[2]) {
    U64x4 odd = rows[0] ^ rows[1];
    *carry = (rows[0] & rows[1]) | (*sum & odd);
    *sum ^= odd;
}

// Adds four rows to the ones and the twos, and stores what carries into the fours.
ALWAYS_INLINE void add_four_rows(U64x4 *carry, U64x4 *twos, U64x4 *ones, const U64x4 rows[4]) {
    U64x4 carries[2];
    add_rows(&carries[0], ones, rows);
    add_rows(&carries[1], ones, rows + 2);
    add_rows(carry, twos, carries);
}

ALWAYS_INLINE uint64_t count_row(const U64x4 *row) {
    return (uint64_t)__builtin_popcountll((*row)[0]) + (uint64_t)__builtin_popcountll((*row)[1]) +
           (uint64_t)__builtin_popcountll((*row)[2]) + (uint64_t)__builtin_popcountll((*row)[3]);
}

// The Harley-Seal method: each bit position has a small binary counter, spread over `ones`, `twos`
// and `fours`, and only what overflows those is counted, one row for every eight.
VECTORISED static uint64_t count_bytes(const char *bytes, size_t size) {
    U64x4 ones = {}, twos = {}, fours = {}, carries[2], eights;
    uint64_t count = 0;
    for (; size >= 8 * sizeof(U64x4); bytes += 8 * sizeof(U64x4), size -= 8 * sizeof(U64x4)) {
        add_four_rows(&carries[0], &twos, &ones, (const U64x4 *)bytes);
        add_four_rows(&carries[1], &twos, &ones, (const U64x4 *)bytes + 4);
        add_rows(&eights, &fours, carries);
        count += 8 * count_row(&eights);
    }
    count += 4 * count_row(&fours) + 2 * count_row(&twos) + count_row(&ones);
    for (; size >= 8; bytes += 8, size -= 8)
        count += (uint64_t)__builtin_popcountll(load_u64(bytes));
    return count + (uint64_t)__builtin_popcountll(load_uint(bytes, size));
}

uint64_t bits_count(const char *bytes, uint64_t first, uint64_t end) {
    if (first >= end) return 0;
    size_t first_byte = first / 8, last_byte = (end - 1) / 8;
    unsigned before = (uint8_t)bytes[first_byte] >> (8 - first % 8);
    unsigned after = (uint8_t)bytes[last_byte] & 0x7f >> (end - 1) % 8;
    return count_bytes(bytes + first_byte, last_byte - first_byte + 1) -
           (uint64_t)__builtin_popcount(before << 8 | after);
}

// Returns how many leading bytes equal those of `filler`.
VECTORISED static size_t skip_bytes(const char *bytes, size_t size, uint64_t filler) {
    size_t at = 0;
    for (; at + 4 * sizeof(U64x4) <= size; at += 4 * sizeof(U64x4)) {
        const U64x4 *rows = (const U64x4 *)(bytes + at);
        U64x4 other =
            (rows[0] ^ filler) | (rows[1] ^ filler) | (rows[2] ^ filler) | (rows[3] ^ filler);
        if (other[0] | other[1] | other[2] | other[3]) break;
    }
    while (at + 8 <= size && load_u64(bytes + at) == filler) at += 8;
    while (at < size && bytes[at] == (char)filler) at++;
    return at;
}

uint64_t bits_find(const char *bytes, bool bit, uint64_t first, uint64_t end) {
    if (first >= end) return end;
    uint64_t filler = bit ? 0 : UINT64_MAX;
    size_t at = first / 8, end_byte = (end + 7) / 8;
    unsigned found = (uint8_t)((uint8_t)bytes[at] ^ filler) & 0xff >> first % 8;
    if (!found) {
        at += 1 + skip_bytes(bytes + at + 1, end_byte - at - 1, filler);
        if (at == end_byte) return end;
        found = (uint8_t)((uint8_t)bytes[at] ^ filler);
    }
    uint64_t offset = 8 * at + (uint64_t)__builtin_clz(found << 24);
    return MIN(offset, end);
}

VECTORISED static void combine_rows(BitsOperator operation, U64x4 *out, const U64x4 *left,
                                    const U64x4 *right) {
    constexpr size_t ROWS = BITS_CHUNK_SIZE / sizeof(U64x4);
    switch (operation) {
    case BITS_AND:
        for (size_t i = 0; i < ROWS; i++) out[i] = left[i] & right[i];
        break;
    case BITS_OR:
        for (size_t i = 0; i < ROWS; i++) out[i] = left[i] | right[i];
        break;
    case BITS_XOR:
        for (size_t i = 0; i < ROWS; i++) out[i] = left[i] ^ right[i];
        break;
    case BITS_AND_NOT:
        for (size_t i = 0; i < ROWS; i++) out[i] = left[i] & ~right[i];
        break;
    case BITS_NOR:
        for (size_t i = 0; i < ROWS; i++) out[i] = ~(left[i] | right[i]);
        break;
    }
}

void bits_combine_chunks(BitsOperator operation, char *out, const char *left, const char *right) {
    combine_rows(operation, (U64x4 *)out, (const U64x4 *)left, (const U64x4 *)right);
}
