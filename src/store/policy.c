#include "store/policy.h"

#include "base/setting.h"

static const char *const names[] = {
    "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl",
    "volatile-lrm", "allkeys-lru",  "allkeys-lfu",     "allkeys-random",
    "allkeys-lrm",  "noeviction",   nullptr,
};

static const Policy policies[] = {
    {EVICT_LEAST_RECENTLY_USED, true},
    {EVICT_LEAST_FREQUENTLY_USED, true},
    {EVICT_AT_RANDOM, true},
    {EVICT_SOONEST_TO_EXPIRE, true},
    {EVICT_LEAST_RECENTLY_MODIFIED, true},
    {EVICT_LEAST_RECENTLY_USED, false},
    {EVICT_LEAST_FREQUENTLY_USED, false},
    {EVICT_AT_RANDOM, false},
    {EVICT_LEAST_RECENTLY_MODIFIED, false},
    {EVICT_NOTHING, false},
};

static_assert(COUNT_OF(names) == COUNT_OF(policies) + 1, "a policy for each name");

SETTING(policy, .name = "maxmemory-policy", .kind = SETTING_CHOICE, .choices = names,
        .initial = "noeviction", .summary = "Which keys are deleted to stay within maxmemory.");

Policy policy_current() { return policies[setting_number(&policy)]; }

const char *policy_name() { return names[setting_number(&policy)]; }
