#include "store/sweep.h"

#include "base/heap.h"
#include "store/usage.h"

enum {
    STEP_WORK = 256,      // In keys and elements.
    COPY_COUNT_MAX = 8192 // A larger collection would hold its partition for too long.
};

// The allocation that a value starts at. The low bits of a root may be flags.
static const void *first_allocation(Value value) {
    return (const void *)((uintptr_t)value.root & ~(uintptr_t)7);
}

// A value's parts were mostly allocated together, so the first one's page speaks for them all, and
// the type's own copy moves them without anyone knowing its layout. Returns the work done.
static size_t compact_value(Store *store, Table *table, Spot *spot, Entry *entry) {
    Value old = entry->value;
    if (old.form < VALUE_HEAP) return 0;
    const ValueType *type = value_type(old);
    size_t count = type->count(old);
    if (count > COPY_COUNT_MAX || !heap_should_move(first_allocation(old)) ||
        pins_hold(&store->pins, old) || type->memory(old) > (size_t)COPY_COUNT_MAX * CACHE_LINE)
        return 0;
    entry->value = type->copy(old);
    table_update(table, spot, entry); // Only a pointer changes, so the walk stays valid.
    type->free(old);
    return count;
}

static size_t sweep_bucket(Sweep *sweep, Store *store, Table *table, int64_t now_ms) {
    size_t work = 1;
    if (sweep->compacts) table_compact(table, sweep->cursor);
    TableWalk walk = table_scan(table, &sweep->cursor);
    for (Entry entry; table_next(&walk, &entry); work++) {
        if (sweep->compacts) work += compact_value(store, table, &walk.spot, &entry);
        else usage_store(&walk.spot, usage_aged(spot_stamp(&walk.spot), now_ms));
    }
    return work;
}

bool sweep_step(Sweep *sweep, Access *access) {
    Store *store = access->store;
    access_enter(access);
    access_lock(access, sweep->partition);
    int64_t now_ms = clock_unix_ms();
    for (size_t work = 0; work < STEP_WORK && sweep->db < store->databases_used;) {
        Database *database = store->databases[sweep->db];
        Table *table = database ? &database->tables[sweep->partition] : NULL;
        if (table && !table_is_empty(table)) work += sweep_bucket(sweep, store, table, now_ms);
        else sweep->cursor = 0;
        if (sweep->cursor == 0) sweep->db++;
    }
    access_leave(access);
    if (sweep->db < store->databases_used) return true;
    sweep->db = 0;
    return ++sweep->partition < store->partition_count;
}
