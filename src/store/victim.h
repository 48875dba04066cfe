// Chooses keys to evict: those that the policy likes least in a sample. A block gives about nine
// keys for little more than the cache misses of one, so the sample is larger than Redis's.
//
// Threads: The Access is inside the gate, shared, and holds no partition. It comes back holding
//          those of the victims, among others.
#pragma once
#include "store/keyspace.h"

constexpr size_t VICTIMS_MAX = 16;

typedef struct Victim {
    Slice name;
    uint32_t db;
} Victim;

typedef struct Victims {
    Victim items[VICTIMS_MAX]; // The first should go first.
    size_t count;
    Buffer names; // The caller frees it, or uses it again.
} Victims;

// Gives up to `count`, and none only if the policy allows no key at all to go.
void victims_choose(Access *access, Rng *rng, int64_t now_ms, size_t count, Victims *victims);
