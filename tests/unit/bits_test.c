#include "containers/bits.h"

#include "unit.h"

constexpr int SIZE = 1500;
constexpr int BITS = 8 * SIZE;

// Noise, or long runs of one bit with a few of the other.
static void fill(Rng *rng, char *bytes) {
    uint64_t kind = rng_below(rng, 3);
    for (size_t i = 0; i < SIZE; i++) bytes[i] = (char)(kind == 2 ? rng_next(rng) : -kind);
    for (uint64_t i = rng_below(rng, 5); i > 0; i--) bits_flip(bytes, rng_below(rng, BITS));
}

SEEDED_TEST(bits_are_counted_and_found_as_one_by_one, rng) {
    char bytes[SIZE];
    for (int round = 0; round < 1000; round++) {
        fill(rng, bytes);
        uint64_t first = rng_below(rng, BITS + 1), count = 0;
        uint64_t length = rng_below(rng, round % 2 ? BITS : 20), end = MIN(first + length, BITS);
        uint64_t found[2] = {end, end};
        for (uint64_t i = end; i-- > first;) {
            count += bits_get(bytes, i);
            found[bits_get(bytes, i)] = i;
        }
        CHECK(bits_count(bytes, first, end) == count);
        CHECK(bits_find(bytes, false, first, end) == found[0]);
        CHECK(bits_find(bytes, true, first, end) == found[1]);
    }
}

SEEDED_TEST(bits_fields_touch_only_their_own_bits, rng) {
    char bytes[16] = {}, model[16] = {};
    for (int round = 0; round < 10000; round++) {
        unsigned width = 1 + (unsigned)rng_below(rng, 64);
        uint64_t first = rng_below(rng, 128 - width + 1), value = rng_next(rng), before = 0;
        for (unsigned i = 0; i < width; i++) {
            before = before << 1 | bits_get(model, first + i);
            if ((before ^ value >> (width - 1 - i)) & 1) bits_flip(model, first + i);
        }
        CHECK(bits_read(bytes, first, width) == before);
        bits_write(bytes, first, width, value);
        CHECK(memcmp(bytes, model, sizeof bytes) == 0);
    }
}
