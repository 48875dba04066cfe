#include "store/victim.h"

#include "base/setting.h"
#include "store/due.h"
#include "store/usage.h"

SETTING(samples, .name = "maxmemory-samples", .kind = SETTING_INTEGER, .initial = "5", .min = 1,
        .max = 64, .summary = "Eviction compares ten times as many keys as this to choose one.");

// A block yields about this many keys for one cache miss. They make up for Redis's pool of
// candidates, which remembers the best of earlier searches.
constexpr int KEYS_PER_SAMPLE = 10;

typedef struct Search {
    Policy policy;
    Rng *rng;
    int64_t now_ms;
    uint32_t db, partition; // Where it is.
    int64_t met;            // Keys that the policy allows to go.
    int64_t best_score;
    Victim *best;
} Search;

// The higher, the sooner the key should go.
static int64_t score(const Search *search, const Entry *entry, uint16_t stamp) {
    switch (search->policy.order) {
    case EVICT_LEAST_FREQUENTLY_USED: return -usage_frequency(stamp, search->now_ms);
    case EVICT_SOONEST_TO_EXPIRE: return -MAX(entry->deadline_ms, 0);
    case EVICT_AT_RANDOM: return (int64_t)rng_below(search->rng, INT32_MAX);
    default: return usage_idle_s(stamp, search->now_ms);
    }
}

// A block has its keys in order of arrival. Of those last used in the same second, the later ones
// have proved less; of those used equally often, the earlier ones have had longer to.
static void consider(Search *search, const Entry *entry, uint16_t stamp) {
    int64_t own = score(search, entry, stamp);
    bool wins_tie = search->policy.order == EVICT_LEAST_RECENTLY_USED;
    if (search->met++ > 0 && own + wins_tie <= search->best_score) return;
    search->best_score = own;
    Victim *best = search->best;
    best->db = search->db;
    best->partition = search->partition;
    best->name.size = 0;
    buffer_append(&best->name, entry->key);
}

static bool sample_bucket(Search *search, Table *table, size_t bucket) {
    bool needs_deadline = search->policy.needs_deadline;
    if (needs_deadline && table_bucket_due_ms(table, bucket) == NEVER) return false;
    int64_t met_before = search->met, parts_due_ms = NEVER;
    TableWalk walk = table_walk_bucket(table, bucket);
    for (Entry entry; table_next(&walk, &entry);) {
        if (!needs_deadline || entry.deadline_ms != NEVER) {
            consider(search, &entry, spot_stamp(&walk.spot));
        } else if (search->met == met_before) {
            int64_t due_ms = value_due_ms(entry.value);
            parts_due_ms = MIN(parts_due_ms, due_ms);
        }
    }
    if (search->met > met_before) return true;
    // The due time has outlived its cause. Correcting it spares the next search this bucket.
    if (needs_deadline) table_set_due(table, &walk, parts_due_ms);
    return false;
}

// Takes the first bucket with a candidate, from a random one on.
static void sample_table(Search *search, Table *table) {
    if (table_is_empty(table)) return;
    if (search->policy.needs_deadline && table_due_ms(table) == NEVER) return;
    size_t count = table_bucket_count(table), first = rng_below(search->rng, count);
    for (size_t i = 0; i < count; i++)
        if (sample_bucket(search, table, (first + i) % count)) return;
}

static void sample_partition(Search *search, Access *access) {
    Store *store = access->store;
    if (search->policy.needs_deadline && due_partition_ms(store, search->partition) == NEVER)
        return;
    access_roam_to(access, search->partition);
    for (search->db = 0; search->db < store->databases_used; search->db++) {
        Database *database = store->databases[search->db];
        if (database) sample_table(search, &database->tables[search->partition]);
    }
}

bool victim_choose(Access *access, Rng *rng, int64_t now_ms, Victim *victim) {
    Search search = {.policy = policy_current(), .rng = rng, .now_ms = now_ms, .best = victim};
    if (search.policy.order == EVICT_NOTHING) return false;
    int64_t wanted =
        search.policy.order == EVICT_AT_RANDOM ? 1 : KEYS_PER_SAMPLE * setting_number(&samples);
    uint32_t count = access->store->partition_count, first = (uint32_t)rng_below(rng, count);
    for (uint32_t i = 0; i < count && search.met < wanted; i++) {
        search.partition = (first + i) % count;
        sample_partition(&search, access);
    }
    return search.met > 0;
}
