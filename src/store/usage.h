// How recently each key was used, kept in its entry's 16-bit stamp.
#pragma once
#include "store/keyspace.h"

static inline uint16_t usage_stamp_at(int64_t now_ms) { return (uint16_t)(now_ms >> 10); }

// Writes only what differs, so that readers of a hot key do not take its cache line from each
// other.
static inline void usage_touch(const Key *key, uint16_t stamp) {
    if (spot_stamp(&key->spot) != stamp) spot_set_stamp(&key->spot, stamp);
}

// For a Key without uncommitted changes. A stamp reaches back about 18 hours.
static inline void usage_set_idle(Access *access, Key *key, int64_t now_ms, int64_t idle_s) {
    enum { IDLE_MAX_S = 18 * 3600 };
    store_refresh(access, key);
    usage_touch(key, usage_stamp_at(now_ms - MIN(idle_s, IDLE_MAX_S) * 1000));
}
