// The sparse encoding of a HyperLogLog: after the header, runs of equal registers.
//
//   00nnnnnn           n + 1 zeros
//   01nnnnnn nnnnnnnn  n + 1 zeros
//   1rrrrrnn           n + 1 registers of rank r + 1
#pragma once
#include "types/hyperloglog.h"

typedef enum {
    SPARSE_UNCHANGED = HLL_UNCHANGED,
    SPARSE_CHANGED = HLL_CHANGED,
    SPARSE_DAMAGED = HLL_DAMAGED,
    SPARSE_FULL, // The mark needs the dense encoding.
} SparseChange;

SparseChange hll_sparse_add(Buffer *sketch, HllMark mark, size_t size_max);
bool hll_sparse_unite(HllRegisters *registers, Slice sketch);
