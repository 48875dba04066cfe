#include "store/due.h"

#include "base/check.h"
#include "types/type.h"

static bool lower(_Atomic int64_t *due_ms, int64_t when_ms) {
    int64_t seen = *due_ms;
    while (when_ms < seen)
        if (atomic_compare_exchange_weak(due_ms, &seen, when_ms)) return true;
    return false;
}

void due_lower_range(Store *store, uint32_t range, int64_t when_ms) {
    if (lower(&store->range_due_ms[range], when_ms))
        store->hooks.range_due(store->hooks.context, range);
}

// A writer lowers its partition and then the range. Raising the range before reading the partitions
// means that either this sees the writer's time or the writer sees the raised range.
void due_recount_range(Store *store, uint32_t range) {
    store->range_due_ms[range] = NEVER;
    int64_t earliest_ms = NEVER;
    for (uint32_t i = 0; i < RANGE_PARTITIONS; i++) {
        int64_t due_ms = due_partition_ms(store, range * RANGE_PARTITIONS + i);
        earliest_ms = MIN(earliest_ms, due_ms);
    }
    lower(&store->range_due_ms[range], earliest_ms);
}

void due_take_from_table(Table *table, int64_t now_ms, DueKeys *keys) {
    buffer_clear(&keys->names);
    keys->sizes.count = 0;
    int64_t next_ms = NEVER;
    Entry entry;
    TableWalk walk = table_walk_due(table);
    while (table_next(&walk, &entry)) {
        int64_t parts_ms = value_due_ms(entry.value), due_ms = MIN(entry.deadline_ms, parts_ms);
        if (due_ms >= now_ms) {
            next_ms = MIN(next_ms, due_ms);
            continue;
        }
        buffer_append(&keys->names, entry.key);
        vector_push(&keys->sizes, entry.key.size);
        if (entry.deadline_ms >= now_ms) next_ms = MIN(next_ms, entry.deadline_ms);
    }
    table_set_due(table, &walk, next_ms);
}

bool due_take_bucket(Access *access, uint32_t partition, int64_t now_ms, DueKeys *keys) {
    ASSERT(access_holds(access, partition));
    Store *store = access->store;
    int64_t earliest_ms = NEVER;
    for (uint32_t db = 0; db < store->databases_used; db++) {
        Database *database = store->databases[db];
        int64_t due_ms = database ? table_due_ms(&database->tables[partition]) : NEVER;
        if (database && due_ms < now_ms) {
            keys->db = db;
            due_take_from_table(&database->tables[partition], now_ms, keys);
            return true;
        }
        earliest_ms = MIN(earliest_ms, due_ms);
    }
    store->partitions[partition].due_ms = earliest_ms;
    return false;
}

void due_keys_free(DueKeys *keys) {
    buffer_free(&keys->names);
    vector_free(&keys->sizes);
}
