#include "types/hyperloglog.h"

#include <math.h>

#include "base/murmur.h"
#include "base/simd.h"
#include "containers/bits.h"
#include "types/hyperloglog_sparse.h"

constexpr size_t ENCODING_AT = 4;
constexpr size_t ESTIMATE_AT = 8;
constexpr size_t STALE_AT = 15;
constexpr int STALE = 0x80;

enum { DENSE, SPARSE };

constexpr int RANK_BITS = 6;
constexpr int RANK_MASK = 63;
constexpr int HASH_REST_BITS = 64 - HLL_INDEX_BITS;

// A sparse header with a stale estimate, and one run of 16,384 zeros.
Slice hll_empty() { return SLICE("HYLL\1\0\0\0\0\0\0\0\0\0\0\x80\x7f\xff"); }

bool hll_is_dense(Slice sketch) { return sketch.data[ENCODING_AT] == DENSE; }

bool hll_has_header(Slice bytes) {
    if (bytes.size < HLL_HEADER_SIZE || !slice_starts_with(bytes, SLICE("HYLL"))) return false;
    return hll_is_dense(bytes) ? bytes.size == HLL_DENSE_SIZE : bytes.data[ENCODING_AT] == SPARSE;
}

static void mark_stale(char *sketch) { sketch[STALE_AT] = (char)(sketch[STALE_AT] | STALE); }

bool hll_cached_estimate(Slice sketch, int64_t *estimate) {
    *estimate = (int64_t)load_u64(sketch.data + ESTIMATE_AT);
    return !(sketch.data[STALE_AT] & STALE);
}

void hll_cache_estimate(char *sketch, int64_t estimate) {
    store_u64(sketch + ESTIMATE_AT, (uint64_t)estimate);
}

// The format fixes both the hash and its seed.
HllMark hll_mark(Slice element) {
    uint64_t hash = murmur64a(element, 0xadc83b19);
    uint64_t rest = hash >> HLL_INDEX_BITS | (uint64_t)1 << HASH_REST_BITS;
    return (HllMark){hash & (HLL_REGISTERS - 1), (uint8_t)(__builtin_ctzll(rest) + 1)};
}

// Dense registers come four to three bytes, low bits first. A group is loaded together with the
// byte before it, since the last has none after it.
static size_t group_offset(HllMark mark) { return HLL_HEADER_SIZE + mark.index / 4 * 3 - 1; }
static unsigned group_shift(HllMark mark) { return 8 + mark.index % 4 * RANK_BITS; }

bool hll_dense_has(Slice sketch, HllMark mark) {
    uint32_t group = load_u32(sketch.data + group_offset(mark));
    return (group >> group_shift(mark) & RANK_MASK) >= mark.rank;
}

void hll_dense_set(char *sketch, HllMark mark) {
    char *group = sketch + group_offset(mark);
    uint32_t others = load_u32(group) & ~((uint32_t)RANK_MASK << group_shift(mark));
    store_u32(group, others | (uint32_t)mark.rank << group_shift(mark));
    mark_stale(sketch);
}

// Sixteen registers at a time. Each 16-bit lane gets the two bytes that hold a pair of them, which
// start at its bit 0 or 4; the multiplication evens that out. The twelve bytes are loaded with the
// four before them, again so as not to pass the end.
VECTORISED static void unite_dense(uint8_t *restrict ranks, const char *restrict packed) {
#pragma GCC unroll 4
    for (size_t i = 0; i < HLL_REGISTERS; i += 16, packed += 12) {
        U8x16 in = *(const U8x16 *)(packed - 4);
        U16x8 pairs = (U16x8)__builtin_shufflevector(in, in, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11, 12,
                                                     13, 14, 14, 15);
        pairs *= (U16x8){16, 1, 16, 1, 16, 1, 16, 1};
        U8x16 spread = (U8x16)((pairs >> 4 & 0x3f) | (pairs >> 2 & 0x3f00));
        for (size_t lane = 0; lane < 16; lane++)
            ranks[i + lane] = MAX(ranks[i + lane], spread[lane]);
    }
}

// Each store also hits the four bytes before its twelve, so it goes backwards and mends the header.
VECTORISED static void pack_dense(char *restrict packed, const uint8_t *restrict ranks) {
    uint32_t header_end = load_u32(packed - 4);
#pragma GCC unroll 4
    for (size_t i = HLL_REGISTERS / 16; i-- > 0;) {
        U16x8 spread = *(const U16x8 *)(ranks + 16 * i);
        U32x4 pairs = (U32x4)((spread & 0x3f) | spread >> 8 << 6);
        U8x16 groups = (U8x16)((pairs & 0xfff) | pairs >> 16 << 12);
        *(U8x16 *)(packed + 12 * i - 4) = __builtin_shufflevector(groups, groups, 0, 0, 0, 0, 0, 1,
                                                                  2, 4, 5, 6, 8, 9, 10, 12, 13, 14);
    }
    store_u32(packed - 4, header_end);
}

bool hll_unite(HllRegisters *registers, Slice sketch) {
    if (!hll_is_dense(sketch)) return hll_sparse_unite(registers, sketch);
    unite_dense(registers->ranks, sketch.data + HLL_HEADER_SIZE);
    return true;
}

void hll_write_dense(char sketch[HLL_DENSE_SIZE], const HllRegisters *registers) {
    sketch[ENCODING_AT] = DENSE;
    mark_stale(sketch);
    pack_dense(sketch + HLL_HEADER_SIZE, registers->ranks);
}

void hll_replace_with_dense(Buffer *sketch, const HllRegisters *registers) {
    sketch->size = HLL_HEADER_SIZE;
    buffer_reserve(sketch, HLL_DENSE_SIZE - HLL_HEADER_SIZE);
    sketch->size = HLL_DENSE_SIZE;
    hll_write_dense(sketch->data, registers);
}

static bool make_dense(Buffer *sketch) {
    HllRegisters registers = {};
    if (!hll_unite(&registers, buffer_slice(sketch))) return false;
    hll_replace_with_dense(sketch, &registers);
    return true;
}

HllChange hll_add(Buffer *sketch, HllMark mark, size_t sparse_max) {
    if (!hll_is_dense(buffer_slice(sketch))) {
        SparseChange change = hll_sparse_add(sketch, mark, sparse_max);
        if (change == SPARSE_CHANGED) mark_stale(sketch->data);
        if (change != SPARSE_FULL) return (HllChange)change;
        if (!make_dense(sketch)) return HLL_DAMAGED;
    }
    if (hll_dense_has(buffer_slice(sketch), mark)) return HLL_UNCHANGED;
    hll_dense_set(sketch->data, mark);
    return HLL_CHANGED;
}

void hll_add_all(Buffer *sketch, const HllRegisters *registers, size_t sparse_max) {
    constexpr int END = 8 * HLL_REGISTERS;
    const char *ranks = (const char *)registers->ranks;
    mark_stale(sketch->data);
    for (uint64_t bit = 0; (bit = bits_find(ranks, true, bit, END)) < END; bit = (bit | 7) + 1) {
        HllMark mark = {(uint16_t)(bit / 8), registers->ranks[bit / 8]};
        if (hll_sparse_add(sketch, mark, sparse_max) == SPARSE_FULL) {
            hll_replace_with_dense(sketch, registers);
            return;
        }
    }
}

// The estimator, with its series sigma and tau, is Otmar Ertl's, from "New cardinality estimation
// algorithms for HyperLogLog sketches". Each series is summed until a term changes nothing.
static double sigma(double x) {
    if (x == 1) return INFINITY;
    double sum = x, before = -1, weight = 1;
    while (sum != before) {
        before = sum;
        x *= x;
        sum += x * weight;
        weight *= 2;
    }
    return sum;
}

static double tau(double x) {
    if (x == 0 || x == 1) return 0;
    double sum = 1 - x, before = -1, weight = 1;
    while (sum != before) {
        before = sum;
        x = sqrt(x);
        weight /= 2;
        sum -= (1 - x) * (1 - x) * weight;
    }
    return sum / 3;
}

// A vector pass for each rank in use, of which there are about twenty, beats one scalar pass.
// Each lane counts in a byte, and is emptied before that can overflow.
VECTORISED static unsigned count_rank(const uint8_t *ranks, uint8_t rank) {
    constexpr int LANES = 32;
    constexpr int STEP = 4 * LANES;
    constexpr int STRETCH = 128 * LANES;
    unsigned count = 0;
    for (const uint8_t *start = ranks; start < ranks + HLL_REGISTERS; start += STRETCH) {
        uint8_t lanes[LANES] = {};
        for (const uint8_t *at = start; at < start + STRETCH; at += STEP)
            for (size_t i = 0; i < LANES; i++)
                lanes[i] += (at[i] == rank) + (at[i + 32] == rank) + (at[i + 64] == rank) +
                            (at[i + 96] == rank);
        for (size_t i = 0; i < LANES; i++) count += lanes[i];
    }
    return count;
}

int64_t hll_estimate(const HllRegisters *registers) {
    unsigned counts[RANK_MASK + 1] = {};
    for (unsigned rank = 0, left = HLL_REGISTERS; left > 0; left -= counts[rank++])
        counts[rank] = count_rank(registers->ranks, (uint8_t)rank);

    const double m = HLL_REGISTERS, alpha = 0.5 / M_LN2;
    double sum = m * tau((m - counts[HASH_REST_BITS + 1]) / m);
    for (size_t rank = HASH_REST_BITS; rank > 0; rank--) sum = (sum + counts[rank]) / 2;
    sum += m * sigma(counts[0] / m);
    double estimate = alpha * m * m / sum;
    return estimate < 0x1p63 ? llround(estimate) : INT64_MAX;
}
