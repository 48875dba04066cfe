#include "base/meter.h"

NOINLINE void meter_advance(Meter *meter, int64_t tick) {
    int64_t last = counter_get(&meter->last_tick), sum = counter_get(&meter->sum);
    for (int64_t each = MAX(last, tick - METER_TICKS) + 1; each <= tick; each++)
        counter_set(&meter->sum_before[each % METER_TICKS], sum);
    counter_set(&meter->last_tick, tick);
}

int64_t meter_total(const Meter *meter) {
    return counter_get(&meter->sum) - counter_get(&meter->sum_at_reset);
}

double meter_per_second(const Meter *meter, int64_t now_ms) {
    // This leaves out the oldest tick, whose place the next one may be taking just now.
    int64_t first = MAX(now_ms / METER_TICK_MS - METER_TICKS + 2, 0);
    if (first > counter_get(&meter->last_tick)) return 0;
    int64_t before = counter_get(&meter->sum_before[first % METER_TICKS]);
    int64_t growth = counter_get(&meter->sum) - before, total = meter_total(meter);
    return 1000.0 * (double)MIN(growth, total) / (double)MAX(now_ms - first * METER_TICK_MS, 1);
}

void meter_reset(Meter *meter) { counter_set(&meter->sum_at_reset, counter_get(&meter->sum)); }
