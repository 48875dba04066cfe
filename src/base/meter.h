// A running total that also tells how fast it has grown of late, with no timer behind it. Whoever
// adds to it after a pause fills in the ticks that were missed, in which it cannot have changed.
//
// Threads: One thread adds; any may read and reset. A zeroed Meter is ready for use.
#pragma once
#include "base/counter.h"
#include "base/macros.h"

constexpr int METER_TICK_MS = 128;
constexpr int METER_TICKS = 16;

typedef struct Meter {
    Counter sum, sum_at_reset;
    Counter last_tick;
    Counter sum_before[METER_TICKS]; // When each of the latest ticks began.
} Meter;

void meter_advance(Meter *meter, int64_t tick);

// All the times given to one Meter are on one clock.
static inline void meter_add(Meter *meter, int64_t now_ms, int64_t amount) {
    int64_t tick = now_ms / METER_TICK_MS;
    if (UNLIKELY(tick > counter_get(&meter->last_tick))) meter_advance(meter, tick);
    counter_add(&meter->sum, amount);
}

int64_t meter_total(const Meter *meter);
double meter_per_second(const Meter *meter, int64_t now_ms); // Over about two seconds.
void meter_reset(Meter *meter);
