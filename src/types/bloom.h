// Scalable Bloom filters, bit for bit as RedisBloom makes them. A filter is a row of layers. When
// the last is full, a larger one with half the error rate follows it, so that the rates sum to less
// than the one asked for.
//
// Threads:    No locking inside. The caller holds the lock of the key that owns it.
// Invariants: 1. A filter in use has at least one layer, and each satisfies bloom_layer_is_valid.
#pragma once
#include "types/type.h"

// A few bytes of arguments can ask for any size, so no command takes a filter past this one.
#ifndef BLOOM_BYTES_MAX // Fuzzing lowers it.
#define BLOOM_BYTES_MAX ((uint64_t)8 << 30)
#endif

// RedisBloom's option bits, which are saved.
enum {
    BLOOM_UNROUNDED = 1 << 0,
    BLOOM_CAPACITY_IN_BITS = 1 << 1,
    BLOOM_HASH_64 = 1 << 2,
    BLOOM_NON_SCALING = 1 << 3,
    BLOOM_OPTIONS = (1 << 4) - 1,
};

typedef struct BloomLayer {
    uint8_t *bytes;
    uint64_t bit_count; // Eight times the size of `bytes`.
    uint32_t hash_count;
    uint8_t log2_bits; // Unless it is zero, an old filter: only 2^log2_bits bits are used.
    uint64_t item_count, capacity;
    double error_rate, bits_per_item;
    uint64_t modulus, reciprocal; // The bits in use, and UINT64_MAX / that. Never saved.
} BloomLayer;

typedef struct BloomFilter {
    uint64_t item_count;
    uint32_t options, expansion;
    size_t layer_count;
    BloomLayer layers[];
} BloomFilter;

typedef struct Bloom {
    BloomFilter *filter;
} Bloom;

typedef struct BloomSpec {
    double error_rate;
    uint64_t capacity;
    uint32_t expansion; // How many times larger each further layer is.
    bool scales;
} BloomSpec;

typedef enum { BLOOM_ADDED, BLOOM_PRESENT, BLOOM_FULL, BLOOM_CANNOT_GROW } BloomOutcome;

extern const ValueType bloom_type;

static inline Value bloom_value(Bloom bloom) { return value_object(TYPE_BLOOM, bloom.filter); }
static inline size_t bloom_layer_size(const BloomLayer *layer) { return layer->bit_count / 8; }

[[nodiscard]] bool bloom_create(Bloom *bloom, BloomSpec spec); // False if it would be too large.
void bloom_free(Bloom *bloom);
bool bloom_contains(const Bloom *bloom, Slice item);
BloomOutcome bloom_add(Bloom *bloom, Slice item);
uint64_t bloom_size(const Bloom *bloom); // Of all the layers' bytes.

// For rebuilding a saved filter: start one without layers, then append each valid one. A layer gets
// zeroed bytes of its own, which are returned.
Bloom bloom_start(uint64_t item_count, uint32_t options, uint32_t expansion);
bool bloom_layer_is_valid(const BloomLayer *layer);
uint8_t *bloom_append_layer(Bloom *bloom, BloomLayer layer);
