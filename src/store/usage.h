// How recently or how often each key was used, kept in its entry's 16-bit stamp.
//
// The top two bits say what the other fourteen hold:
//
//   0  the time of the last use, in seconds          wraps in 4.5 hours
//   1  the same in units of 64 seconds               wraps in 12 days
//   2  the same in units of 4,096 seconds            wraps in 2 years
//   3  a logarithmic count of uses (8 bits), and the minute in which it last decayed (6 bits)
//
// Either kind can be read as the other, so the policy may change at any time.
//
// Invariants: 1. Every stamp passes through usage_aged within USAGE_AGING_MS, which moves it to a
//                coarser clock before its own wraps.
#pragma once
#include "store/keyspace.h"
#include "store/policy.h"

constexpr int USAGE_AGING_MS = 45 * 60 * 1000;

// What using a key at one moment does to its stamp.
typedef struct Usage {
    uint16_t stamp; // That of a new key.
    bool is_plain;  // Every use just stores `stamp`.
} Usage;

Usage usage_at(int64_t now_ms);

// For a Usage that is not plain.
void usage_record(const Key *key, bool writes, int64_t now_ms, Rng *rng);

// Writes only a stamp that differs, so that the readers of a hot key can share its cache line.
static inline void usage_store(const Spot *spot, uint16_t stamp) {
    if (spot_stamp(spot) != stamp) spot_set_stamp(spot, stamp);
}

static inline bool usage_counts_frequency() {
    return policy_current().order == EVICT_LEAST_FREQUENTLY_USED;
}

int64_t usage_idle_s(uint16_t stamp, int64_t now_ms);
uint8_t usage_frequency(uint16_t stamp, int64_t now_ms);

uint16_t usage_stamp_of_idle(int64_t idle_s, int64_t now_ms); // Up to about two years.
uint16_t usage_stamp_of_frequency(uint8_t frequency, int64_t now_ms);
uint16_t usage_aged(uint16_t stamp, int64_t now_ms);
