// The hash behind every table. Its secret is drawn before main, so that clients cannot choose
// colliding keys; nothing saved may depend on it.
//
// Three users take disjoint bits: a block's tag is the top 8, the partition is decided by the
// highest of those below, and a table's bucket by the lowest.
#pragma once
#include <stdint.h>

#include "base/slice.h"

uint64_t keyhash(Slice key);

// Replaces the secret with one made from `seed`, so that a test can be replayed.
// No table may exist at the time.
void keyhash_seed(uint64_t seed);

static inline uint32_t keyhash_bucket_bits(uint64_t hash) { return (uint32_t)hash; }
static inline uint8_t keyhash_tag(uint64_t hash) { return (uint8_t)(hash >> 56); }

static inline uint32_t keyhash_partition(uint64_t hash, uint32_t partition_count) {
    return (uint32_t)((uint64_t)(uint32_t)(hash >> 24) * partition_count >> 32);
}
