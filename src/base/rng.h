// Random numbers. An Rng is fast, repeatable from its seed, unfit for secrets, and has one user.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct Rng {
    uint64_t state; // Any value is a valid seed.
} Rng;

// Bytes from the kernel, fit for secrets and seeds.
void entropy_fill(void *bytes, size_t size);
void entropy_fill_hex(char *digits, size_t count); // Writes no zero byte after them.

// The SplitMix64 generator.
static inline uint64_t rng_next(Rng *rng) {
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// From 0 to bound - 1.
static inline uint64_t rng_below(Rng *rng, uint64_t bound) {
    return (uint64_t)((unsigned __int128)rng_next(rng) * bound >> 64);
}
