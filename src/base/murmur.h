// Austin Appleby's MurmurHash64A, which Redis's HyperLogLog and Bloom formats prescribe.
// It is no defence against chosen keys: tables use base/keyhash.h.
#pragma once
#include <stdint.h>

#include "base/slice.h"

static inline uint64_t murmur64a(Slice bytes, uint64_t seed) {
    const uint64_t multiplier = 0xc6a4a7935bd1e995, shift = 47;
    uint64_t hash = seed ^ bytes.size * multiplier;
    for (; bytes.size >= 8; bytes = slice_from(bytes, 8)) {
        uint64_t word = load_u64(bytes.data) * multiplier;
        hash = (hash ^ (word ^ word >> shift) * multiplier) * multiplier;
    }
    if (bytes.size) hash = (hash ^ load_uint(bytes.data, bytes.size)) * multiplier;
    hash = (hash ^ hash >> shift) * multiplier;
    return hash ^ hash >> shift;
}

// Its 32-bit sibling, MurmurHash2, which Bloom filters from RedisBloom 1 use.
static inline uint32_t murmur32(Slice bytes, uint32_t seed) {
    const uint32_t multiplier = 0x5bd1e995;
    uint32_t hash = seed ^ (uint32_t)bytes.size;
    for (; bytes.size >= 4; bytes = slice_from(bytes, 4)) {
        uint32_t word = load_u32(bytes.data) * multiplier;
        hash = hash * multiplier ^ (word ^ word >> 24) * multiplier;
    }
    if (bytes.size) hash = (hash ^ (uint32_t)load_uint(bytes.data, bytes.size)) * multiplier;
    hash = (hash ^ hash >> 13) * multiplier;
    return hash ^ hash >> 15;
}
