// Chooses the key to evict: the one that the policy likes least in a sample. A block gives about
// nine keys for the cache misses of one, so the sample is several times the size of Redis's.
//
// Threads: The Access is inside the gate, shared. It goes from one partition to the next, so the
//          key may have changed by the time that the caller locks it.
#pragma once
#include "store/keyspace.h"

typedef struct Victim {
    Buffer name;
    uint32_t db, partition;
} Victim;

// False if the policy allows no key at all to go. The caller frees `victim->name`, or reuses it.
bool victim_choose(Access *access, Rng *rng, int64_t now_ms, Victim *victim);
