// HyperLogLog sketches: strings in Redis's format that estimate how many distinct elements were
// added. The same additions give the same bytes and the same estimates as in Redis.
//
//   "HYLL"  encoding  unused   cached estimate               16,384 registers
//           1 byte    3 bytes  8 bytes; top bit means stale  sparse (runs) or dense (6 bits each)
//
// Clients can store any bytes in a string. Every function needs a sketch that has passed
// hll_has_header, and those that return false or HLL_DAMAGED have found damage after the header.
#pragma once
#include <stdint.h>

#include "base/buffer.h"

enum {
    HLL_INDEX_BITS = 14,
    HLL_REGISTERS = 1 << HLL_INDEX_BITS,
    HLL_HEADER_SIZE = 16,
    HLL_DENSE_SIZE = HLL_HEADER_SIZE + HLL_REGISTERS * 6 / 8,
};

// What an element does to a sketch: it raises one register to at least `rank`.
typedef struct HllMark {
    uint16_t index;
    uint8_t rank;
} HllMark;

// A sketch, or the union of several, unpacked. A zeroed one is empty.
typedef struct HllRegisters {
    uint8_t ranks[HLL_REGISTERS];
} HllRegisters;

typedef enum { HLL_UNCHANGED, HLL_CHANGED, HLL_DAMAGED } HllChange;

Slice hll_empty();
bool hll_has_header(Slice bytes);
bool hll_is_dense(Slice sketch);

HllMark hll_mark(Slice element);
bool hll_dense_has(Slice sketch, HllMark mark);
void hll_dense_set(char *sketch, HllMark mark); // The sketch must not have the mark.

// Adds to a sketch of either encoding. A sparse one turns dense rather than outgrow `sparse_max`.
HllChange hll_add(Buffer *sketch, HllMark mark, size_t sparse_max);

// Adds the sketch to `registers`.
[[nodiscard]] bool hll_unite(HllRegisters *registers, Slice sketch);

// These give a sketch `registers`, which already include it. The first takes a dense sketch, the
// second makes any dense, and the third keeps a sparse one sparse if it can.
void hll_write_dense(char sketch[HLL_DENSE_SIZE], const HllRegisters *registers);
void hll_replace_with_dense(Buffer *sketch, const HllRegisters *registers);
void hll_add_all(Buffer *sketch, const HllRegisters *registers, size_t sparse_max);

int64_t hll_estimate(const HllRegisters *registers);
bool hll_cached_estimate(Slice sketch, int64_t *estimate); // False if it is stale.
void hll_cache_estimate(char *sketch, int64_t estimate);
