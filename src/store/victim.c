#include "store/victim.h"

#include "base/setting.h"
#include "store/due.h"
#include "store/usage.h"

SETTING(samples, .name = "maxmemory-samples", .kind = SETTING_INTEGER, .initial = "5", .min = 1,
        .max = 64, .summary = "Eviction compares ten times as many keys as this to choose one.");

// In units of the setting. The first makes up for Redis's pool of candidates, which remembers the
// best of earlier searches; keys that are chosen together are such a pool to each other.
constexpr int SAMPLE_FOR_FIRST = 10;
constexpr int SAMPLE_FOR_ANOTHER = 2;

constexpr size_t TABLES_AT_ONCE = 8; // Their cache misses overlap.

typedef struct Source {
    Table *table;
    uint32_t db;
    size_t bucket;
} Source;

typedef struct Search {
    Policy policy;
    Rng *rng;
    int64_t now_ms;
    int64_t met; // Keys that the policy allows to go.
    size_t wanted;
    Victims *best; // Until the search ends, their names are borrowed from the tables.
    int64_t scores[VICTIMS_MAX];
    Source sources[TABLES_AT_ONCE]; // Locked, and yet to be sampled.
    size_t source_count;
} Search;

// The higher, the sooner the key should go. A block has its keys in order of arrival. Of those last
// used in the same second, the later ones have proved less. Other ties go to the first key met,
// which has had longer to.
static int64_t score_of(const Search *search, const Entry *entry, const Spot *spot) {
    uint16_t stamp = spot_stamp(spot);
    switch (search->policy.order) {
    case EVICT_LEAST_FREQUENTLY_USED: return -usage_frequency(stamp, search->now_ms);
    case EVICT_LEAST_RECENTLY_USED: return usage_idle_s(stamp, search->now_ms) << 16 | spot->index;
    case EVICT_LEAST_RECENTLY_MODIFIED: return usage_idle_s(stamp, search->now_ms);
    case EVICT_SOONEST_TO_EXPIRE: return -MAX(entry->deadline_ms, 0);
    default: return (int64_t)rng_below(search->rng, INT32_MAX);
    }
}

static void consider(Search *search, Victim victim, int64_t score) {
    Victims *best = search->best;
    search->met++;
    if (best->count < search->wanted) best->count++;
    else if (score <= search->scores[best->count - 1]) return;
    size_t place = best->count - 1;
    for (; place > 0 && score > search->scores[place - 1]; place--) {
        search->scores[place] = search->scores[place - 1];
        best->items[place] = best->items[place - 1];
    }
    search->scores[place] = score;
    best->items[place] = victim;
}

static FLATTEN bool sample_bucket(Search *search, const Source *source, size_t bucket) {
    bool needs_deadline = search->policy.needs_deadline;
    if (needs_deadline && table_bucket_due_ms(source->table, bucket) == NEVER) return false;
    int64_t met_before = search->met, parts_due_ms = NEVER;
    TableWalk walk = table_walk_bucket(source->table, bucket);
    for (Entry entry; table_next(&walk, &entry);) {
        if (!needs_deadline || entry.deadline_ms != NEVER) {
            consider(search, (Victim){entry.key, source->db}, score_of(search, &entry, &walk.spot));
        } else if (search->met == met_before) {
            int64_t due_ms = value_due_ms(entry.value);
            parts_due_ms = MIN(parts_due_ms, due_ms);
        }
    }
    if (search->met > met_before) return true;
    // The due time has outlived its cause. Correcting it spares the next search this bucket.
    if (needs_deadline) table_set_due(source->table, &walk, parts_due_ms);
    return false;
}

// Takes from each table the first bucket with a candidate, from a random one on.
static void sample_sources(Search *search) {
    Source *end = search->sources + search->source_count;
    for (Source *source = search->sources; source < end; source++) {
        source->bucket = rng_below(search->rng, table_bucket_count(source->table));
        table_prefetch_bucket(source->table, source->bucket);
    }
    for (const Source *source = search->sources; source < end; source++) {
        size_t count = table_bucket_count(source->table);
        for (size_t i = 0; i < count; i++)
            if (sample_bucket(search, source, (source->bucket + i) % count)) break;
    }
    search->source_count = 0;
}

// Returns whether the partition has any.
static bool add_sources(Search *search, const Store *store, uint32_t partition) {
    bool has_any = false;
    for (uint32_t db = 0; db < store->databases_used; db++) {
        Database *database = store->databases[db];
        Table *table = database ? &database->tables[partition] : nullptr;
        if (!table || table_is_empty(table)) continue;
        if (search->policy.needs_deadline && table_due_ms(table) == NEVER) continue;
        table_prefetch(table, 0, PREFETCH_ROOT);
        search->sources[search->source_count++] = (Source){.table = table, .db = db};
        if (search->source_count == TABLES_AT_ONCE) sample_sources(search);
        has_any = true;
    }
    return has_any;
}

// A busy partition is waited for only while there is no candidate without it.
static bool lock_partition(Search *search, Access *access, uint32_t partition) {
    if (access_try_lock(access, partition)) return true;
    sample_sources(search);
    if (search->met == 0) access_roam_to(access, partition);
    return search->met == 0;
}

// Evicting one key may move the names of the others.
static void copy_names(Victims *victims) {
    size_t size = 0;
    for (size_t i = 0; i < victims->count; i++) size += victims->items[i].name.size;
    char *copy = buffer_reserve(&victims->names, size);
    for (size_t i = 0; i < victims->count; i++) {
        Slice *name = &victims->items[i].name;
        name->data = memcpy(copy, name->data, name->size);
        copy += name->size;
    }
}

void victims_choose(Access *access, Rng *rng, int64_t now_ms, size_t count, Victims *victims) {
    Search search = {
        .policy = policy_current(), .rng = rng, .now_ms = now_ms, .wanted = count, .best = victims};
    victims->count = 0;
    if (search.policy.order == EVICT_NOTHING) return;
    Store *store = access->store;
    int64_t enough =
        setting_number(&samples) * (SAMPLE_FOR_FIRST + SAMPLE_FOR_ANOTHER * ((int64_t)count - 1));
    uint32_t first = (uint32_t)rng_below(rng, store->partition_count);
    for (uint32_t i = 0; i < store->partition_count && search.met < enough; i++) {
        uint32_t partition = (first + i) % store->partition_count;
        if (search.policy.needs_deadline && due_partition_ms(store, partition) == NEVER) continue;
        if (lock_partition(&search, access, partition) && !add_sources(&search, store, partition))
            access_unlock_newest(access);
    }
    sample_sources(&search);
    copy_names(victims);
}
