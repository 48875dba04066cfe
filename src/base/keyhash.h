// The hash behind every table. Its secret is drawn before main, so that clients cannot choose
// colliding keys; nothing saved may depend on it.
//
// Three users take disjoint bits: a table's bucket comes from the low 32, the partition from the
// 24 above those, and a block's tag from the top 8.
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
    return (uint32_t)((hash >> 32 & 0xffffff) * partition_count >> 24);
}
