#include <stdlib.h>

#include "base/meter.h"
#include "base/number.h"
#include "containers/histogram.h"
#include "containers/name_map.h"
#include "containers/top_names.h"
#include "unit.h"

static int compare(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

SEEDED_TEST(histogram_agrees_with_a_sorted_array, rng) {
    constexpr int COUNT = 1024;
    int64_t values[COUNT];
    Histogram halves[2] = {};
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = (int64_t)rng_below(rng, 1ULL << rng_below(rng, HISTOGRAM_VALUE_BITS + 1));
        histogram_add(&halves[i % 2], values[i], 1);
    }
    histogram_merge(&halves[0], &halves[1]);
    qsort(values, COUNT, sizeof *values, compare);
    for (size_t i = 0; i < COUNT; i++) {
        int64_t found = histogram_percentile(halves, 100.0 * (double)(i + 1) / COUNT);
        CHECK(found >= values[i] && found <= values[i] + values[i] / 16);
    }
    for (int64_t bound = 1, below = 0; below < COUNT; bound *= 2) {
        while (below < COUNT && values[below] < bound) below++;
        CHECK(histogram_count_below(halves, bound) == below);
    }
}

SEEDED_TEST(meter_gives_a_steady_rate_and_then_none, rng) {
    Meter meter = {};
    int64_t now_ms = (int64_t)rng_below(rng, 1000000);
    for (int burst = 1; burst <= 20; burst++) {
        for (int i = 0; i < 3000; i++) meter_add(&meter, now_ms++, 5);
        CHECK(meter_per_second(&meter, now_ms) == 5000);
        CHECK(meter_total(&meter) == (int64_t)burst * 15000);
        now_ms += (int64_t)METER_TICKS * METER_TICK_MS + (int64_t)rng_below(rng, 100000);
        CHECK(meter_per_second(&meter, now_ms) == 0);
        meter_add(&meter, now_ms, 0);
        CHECK(meter_per_second(&meter, now_ms) == 0);
    }
}

SEEDED_TEST(top_names_keeps_the_heavy_by_either_measure, rng) {
    constexpr int HEAVY = 100;
    constexpr int STEPS = 50000;
    int64_t model[HEAVY] = {};
    TopNames top = {};
    for (int step = 0; step < STEPS; step++) {
        int64_t id = (int64_t)rng_below(rng, step % 2 ? HEAVY : 1000000000);
        int64_t weights[TOP_MEASURES] = {1, 1};
        if (id < HEAVY) model[id] += weights[id % 2] = 1000;
        top_names_add(&top, slice_from_int64(&(Digits){}, id), weights);
        CHECK(top.all.count <= TOP_NAMES_MAX);
    }
    for (int64_t id = 0; id < HEAVY; id++) {
        const TopName *name = name_map_get(&top.by_name, slice_from_int64(&(Digits){}, id));
        CHECK(name && name->weights[id % 2] == model[id]);
    }
    top_names_free(&top);
}
