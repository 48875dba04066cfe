#include "store/usage.h"

#include "base/setting.h"

SETTING(log_factor, .name = "lfu-log-factor", .kind = SETTING_INTEGER, .initial = "10", .min = 0,
        .max = INT32_MAX, .summary = "The higher, the more uses it takes to raise a key's count.");
SETTING(decay_minutes, .name = "lfu-decay-time", .kind = SETTING_INTEGER, .initial = "1", .min = 0,
        .max = INT32_MAX,
        .summary = "The minutes in which a key's count falls by one; 0 is never.");

constexpr int KIND_SHIFT = 14;
constexpr int TICK_MASK = (1 << KIND_SHIFT) - 1;
constexpr int KIND_COUNT = 3;
constexpr int KIND_COARSEST = 2;
constexpr int COARSER_BITS = 6;
constexpr int MINUTE_BITS = 6;
constexpr int MINUTE_MASK = (1 << MINUTE_BITS) - 1;

// A clock keeps what is younger than this many ticks, and so has the rest to spare for aging.
constexpr int TICKS_KEPT = 3 * (TICK_MASK + 1) / 4;
constexpr int NEW_KEY_FREQUENCY = 5; // Above zero, or a new key would be the first to go.

static_assert(TICKS_KEPT + USAGE_AGING_MS / 1000 < TICK_MASK, "seconds are aged in time");
static_assert(USAGE_AGING_MS / 60000 < MINUTE_MASK, "minutes are aged in time");

// Another thread's time may be a moment ahead of ours, which must not read as a whole wrap ago.
static int64_t ticks_since(int64_t then, int64_t now, int64_t mask) {
    int64_t ticks = (now - then) & mask;
    return ticks == mask ? 0 : ticks;
}

// Stamps are on the steady clock, so that setting the system's makes no key look idle.
static int64_t second_of(int64_t time_ms) { return clock_steady_of(time_ms) / 1000; }
static int64_t minute_of(int64_t time_ms) { return second_of(time_ms) / 60; }

int64_t usage_idle_s(uint16_t stamp, int64_t now_ms) {
    int kind = stamp >> KIND_SHIFT;
    if (kind == KIND_COUNT) return 60 * ticks_since(stamp, minute_of(now_ms), MINUTE_MASK);
    int shift = kind * COARSER_BITS;
    int64_t now_s = second_of(now_ms), now = now_s >> shift;
    return now_s - ((now - ticks_since(stamp, now, TICK_MASK)) << shift);
}

uint16_t usage_stamp_of_idle(int64_t idle_s, int64_t now_ms) {
    int kind = 0;
    while (kind < KIND_COARSEST && idle_s >> kind * COARSER_BITS >= TICKS_KEPT) kind++;
    int shift = kind * COARSER_BITS;
    int64_t then_s = second_of(now_ms) - MIN(idle_s, (int64_t)TICKS_KEPT << shift);
    return (uint16_t)(kind << KIND_SHIFT | (then_s >> shift & TICK_MASK));
}

uint8_t usage_frequency(uint16_t stamp, int64_t now_ms) {
    int64_t count =
        stamp >> KIND_SHIFT == KIND_COUNT ? (uint8_t)(stamp >> MINUTE_BITS) : NEW_KEY_FREQUENCY;
    int64_t period = setting_number(&decay_minutes), idle = usage_idle_s(stamp, now_ms) / 60;
    if (idle == 0 || period == 0) return (uint8_t)count;
    // Counting the ends of periods that have passed loses no remainder when a stamp is renewed.
    int64_t now = minute_of(now_ms), decay = now / period - (now - idle) / period;
    return (uint8_t)MAX(count - decay, 0);
}

uint16_t usage_stamp_of_frequency(uint8_t frequency, int64_t now_ms) {
    return (uint16_t)(KIND_COUNT << KIND_SHIFT | frequency << MINUTE_BITS |
                      (minute_of(now_ms) & MINUTE_MASK));
}

uint16_t usage_aged(uint16_t stamp, int64_t now_ms) {
    return usage_counts_frequency()
               ? usage_stamp_of_frequency(usage_frequency(stamp, now_ms), now_ms)
               : usage_stamp_of_idle(usage_idle_s(stamp, now_ms), now_ms);
}

Usage usage_at(int64_t now_ms) {
    EvictionOrder order = policy_current().order;
    if (order == EVICT_LEAST_FREQUENTLY_USED)
        return (Usage){usage_stamp_of_frequency(NEW_KEY_FREQUENCY, now_ms), false};
    return (Usage){usage_stamp_of_idle(0, now_ms), order != EVICT_LEAST_RECENTLY_MODIFIED};
}

// The higher the count, the less likely a use is to raise it.
static uint8_t raised(uint8_t frequency, Rng *rng) {
    int64_t odds = MAX(frequency - NEW_KEY_FREQUENCY, 0) * setting_number(&log_factor) + 1;
    return frequency + (frequency < UINT8_MAX && rng_below(rng, (uint64_t)odds) == 0);
}

NOINLINE void usage_record(const Key *key, bool writes, int64_t now_ms, Rng *rng) {
    if (usage_counts_frequency()) {
        uint8_t frequency = usage_frequency(spot_stamp(&key->spot), now_ms);
        usage_store(&key->spot, usage_stamp_of_frequency(raised(frequency, rng), now_ms));
    } else if (writes) {
        usage_store(&key->spot, usage_stamp_of_idle(0, now_ms));
    }
}
