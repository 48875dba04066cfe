#include "store/usage.h"

#include "base/setting.h"
#include "unit.h"

static const int64_t START_MS = 1800000000000;

static void choose_policy(const char *name) {
    settings_reset();
    CHECK(setting_parse(setting_find(SLICE("maxmemory-policy")), slice_of(name), &(Buffer){}));
}

SEEDED_TEST(idle_time_stays_right_through_every_wrap, rng) {
    constexpr int DAY_S = 86400;
    constexpr int LONGEST_S = 580 * DAY_S;
    choose_policy("allkeys-lru");
    int64_t used_ms = START_MS + (int64_t)rng_below(rng, 1ULL << 36);
    uint16_t stamp = usage_at(used_ms).stamp;
    for (int64_t now_ms = used_ms; now_ms < used_ms + 1000LL * DAY_S * 1000;) {
        now_ms += USAGE_AGING_MS - (int64_t)rng_below(rng, 60000);
        int64_t truth = MIN(now_ms / 1000 - used_ms / 1000, LONGEST_S);
        int64_t idle_s = usage_idle_s(stamp, now_ms);
        CHECK(idle_s >= truth && idle_s <= truth + truth / 100);
        stamp = usage_aged(stamp, now_ms);
    }
}

SEEDED_TEST(a_count_falls_by_one_a_minute_through_every_wrap, rng) {
    choose_policy("allkeys-lfu");
    int64_t used_ms = START_MS + (int64_t)rng_below(rng, 1ULL << 36), now_ms = used_ms;
    uint16_t stamp = usage_stamp_of_frequency(UINT8_MAX, used_ms);
    for (int step = 0; step < 100; step++) {
        now_ms += (int64_t)rng_below(rng, USAGE_AGING_MS);
        int64_t truth = MAX(UINT8_MAX - (now_ms / 60000 - used_ms / 60000), 0);
        CHECK(usage_frequency(stamp, now_ms) == truth);
        stamp = usage_aged(stamp, now_ms);
    }
}

SEEDED_TEST(a_stamp_from_a_moment_ahead_is_new, rng) {
    int64_t now_ms = START_MS + (int64_t)rng_below(rng, 1ULL << 36);
    CHECK(usage_idle_s(usage_stamp_of_idle(0, now_ms + 1000), now_ms) == 0);
}
