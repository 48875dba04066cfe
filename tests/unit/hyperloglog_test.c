#include "types/hyperloglog.h"

#include <math.h>

#include "base/number.h"
#include "unit.h"

static HllRegisters unpacked(const Buffer *sketch) {
    HllRegisters registers = {};
    CHECK(hll_has_header(buffer_slice(sketch)) && hll_unite(&registers, buffer_slice(sketch)));
    return registers;
}

static void check_holds(const Buffer *sketch, const HllRegisters *model) {
    HllRegisters registers = unpacked(sketch);
    CHECK(memcmp(&registers, model, sizeof registers) == 0);
}

TEST(hyperloglog_has_the_bytes_that_redis_gives) {
    Buffer sketch = {};
    buffer_append(&sketch, hll_empty());
    for (size_t i = 0; i < 3; i++)
        CHECK(hll_add(&sketch, hll_mark((Slice){&"abc"[i], 1}), 3000) == HLL_CHANGED);
    CHECK(slice_equal(slice_from(buffer_slice(&sketch), HLL_HEADER_SIZE),
                      SLICE("\x60\xf3\x80\x50\xb1\x84\x4b\xfb\x80\x42\x5a")));
    buffer_free(&sketch);
}

SEEDED_TEST(hyperloglog_agrees_with_plain_registers, rng) {
    for (int round = 0; round < 20; round++) {
        HllRegisters model = {};
        Buffer sketch = {}, merged = {};
        buffer_append(&sketch, hll_empty());
        buffer_append(&merged, hll_empty());
        size_t sparse_max = rng_below(rng, 5000), spread = HLL_REGISTERS >> rng_below(rng, 8);
        for (int step = 0; step < 2000; step++) {
            uint64_t rank = 1 + rng_below(rng, rng_below(rng, 1000) ? 3 : 51);
            HllMark mark = {(uint16_t)(HLL_REGISTERS - 1 - rng_below(rng, spread)), (uint8_t)rank};
            bool is_new = model.ranks[mark.index] < rank;
            CHECK(hll_add(&sketch, mark, sparse_max) == (is_new ? HLL_CHANGED : HLL_UNCHANGED));
            if (is_new) model.ranks[mark.index] = mark.rank;
            if (step % 100 == 0) check_holds(&sketch, &model);
        }
        check_holds(&sketch, &model);
        hll_add_all(&merged, &model, sparse_max);
        check_holds(&merged, &model);
        buffer_free(&sketch);
        buffer_free(&merged);
    }
}

TEST(hyperloglog_estimates_within_three_standard_errors) {
    HllRegisters registers = {};
    CHECK(hll_estimate(&registers) == 0);
    for (int64_t count = 1, next_check = 1; count <= 1000000; count++) {
        HllMark mark = hll_mark(slice_from_int64(&(Digits){}, count));
        registers.ranks[mark.index] = MAX(registers.ranks[mark.index], mark.rank);
        if (count != next_check) continue;
        CHECK(fabs((double)hll_estimate(&registers) / (double)count - 1) < 3 * 0.0081);
        next_check *= 10;
    }
}

SEEDED_TEST(hyperloglog_survives_any_bytes_after_the_header, rng) {
    for (int round = 0; round < 5000; round++) {
        Buffer sketch = {};
        HllRegisters registers = {};
        buffer_append(&sketch, hll_empty());
        sketch.size -= rng_below(rng, 3);
        for (uint64_t i = 1 + rng_below(rng, 40); i > 0; i--)
            buffer_append_byte(&sketch, (char)rng_next(rng));
        bool whole = hll_unite(&registers, buffer_slice(&sketch));
        HllMark mark = {(uint16_t)rng_below(rng, HLL_REGISTERS), 1};
        if (hll_add(&sketch, mark, 3000) == HLL_DAMAGED) CHECK(!whole);
        CHECK(hll_unite(&registers, buffer_slice(&sketch)) == whole);
        buffer_free(&sketch);
    }
}
