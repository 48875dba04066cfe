// Which keys go first when memory is short: the `maxmemory-policy` setting, taken apart.
#pragma once

typedef enum {
    EVICT_NOTHING,
    EVICT_LEAST_RECENTLY_USED,
    EVICT_LEAST_RECENTLY_MODIFIED,
    EVICT_LEAST_FREQUENTLY_USED,
    EVICT_SOONEST_TO_EXPIRE,
    EVICT_AT_RANDOM,
} EvictionOrder;

typedef struct Policy {
    EvictionOrder order;
    bool needs_deadline; // Keys without one are spared.
} Policy;

Policy policy_current();
const char *policy_name();
