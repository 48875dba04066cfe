#include "store/sweep.h"

#include "base/heap.h"
#include "store/usage.h"

constexpr size_t STEP_WORK = 256; // In keys and elements.

// Copying more at once would hold the partition for too long.
constexpr size_t COPY_COUNT_MAX = 8192;
constexpr size_t COPY_BYTES_MAX = 512 << 10;

// The allocation that a value starts at. The low bits of a root may be flags.
static const void *first_allocation(Value value) {
    return (const void *)((uintptr_t)value.root & ~(uintptr_t)7);
}

// A small value's parts were mostly allocated together, so the first one's page speaks for them
// all, and the type's own copy moves them without anyone knowing its layout. Returns the work done.
static size_t compact_by_copy(Store *store, Table *table, Spot *spot, Entry *entry) {
    Value old = entry->value;
    const ValueType *type = value_type(old);
    size_t count = type->count(old);
    if (count > COPY_COUNT_MAX || !heap_should_move(first_allocation(old)) ||
        pins_hold(&store->pins, old) || value_memory(old) > COPY_BYTES_MAX)
        return 0;
    entry->value = type->copy(old);
    entry->value.is_marked = old.is_marked;
    table_update(table, spot, entry); // Only a pointer changes, so the walk stays valid.
    type->free(old);
    return count;
}

// Empty unless the value is a table of several buckets.
static Table large_table(Value value) {
    bool has_table = value.form == VALUE_OBJECT && value_type(value)->table;
    Table table = has_table ? value_type(value)->table(value) : (Table){};
    return table_bucket_count(&table) > 1 ? table : (Table){};
}

static size_t compact_value(Sweep *sweep, Store *store, Table *table, Spot *spot, Entry *entry) {
    if (!value_is_allocated(entry->value)) return 0;
    if (!large_table(entry->value).root) return compact_by_copy(store, table, spot, entry);
    vector_push(&sweep->large,
                (LargeKey){{mem_copy_text(entry->key), entry->key.size}, sweep->db, 0});
    return 0;
}

// Returns true if the value has more buckets.
static bool compact_part(Access *access, LargeKey *large) {
    Key key = {.name = large->name, .hash = keyhash(large->name), .db = large->db};
    store_find(access, &key);
    Table table = large_table(key.value);
    if (!table.root || pins_hold(&access->store->pins, key.value)) return false;
    for (size_t work = 0; work < STEP_WORK; work++) {
        table_compact_bucket(&table, large->cursor);
        TableWalk walk = table_scan(&table, &large->cursor);
        for (Entry entry; table_next(&walk, &entry); work++)
            if (entry.value.form == VALUE_HEAP)
                compact_by_copy(access->store, &table, &walk.spot, &entry);
        if (large->cursor == 0) return false;
    }
    return true;
}

static void drop_large_key(Sweep *sweep) {
    mem_free((void *)sweep->large.items[--sweep->large.count].name.data);
}

static size_t sweep_bucket(Sweep *sweep, Store *store, Table *table, int64_t now_ms) {
    size_t work = 1;
    if (sweep->compacts) {
        if (sweep->cursor == 0) table_compact_directory(table);
        table_compact_bucket(table, sweep->cursor);
    }
    TableWalk walk = table_scan(table, &sweep->cursor);
    for (Entry entry; table_next(&walk, &entry); work++) {
        if (sweep->compacts) work += compact_value(sweep, store, table, &walk.spot, &entry);
        else usage_store(&walk.spot, usage_aged(spot_stamp(&walk.spot), now_ms));
    }
    return work;
}

static void sweep_keys(Sweep *sweep, Store *store) {
    int64_t now_ms = clock_unix_ms();
    for (size_t work = 0; work < STEP_WORK && sweep->db < store->databases_used;) {
        Database *database = store->databases[sweep->db];
        Table *table = database ? &database->tables[sweep->partition] : nullptr;
        if (table && !table_is_empty(table)) work += sweep_bucket(sweep, store, table, now_ms);
        else sweep->cursor = 0;
        if (sweep->cursor == 0) sweep->db++;
    }
}

bool sweep_step(Sweep *sweep, Access *access) {
    Store *store = access->store;
    access_enter(access);
    access_lock(access, sweep->partition);
    if (sweep->large.count == 0) sweep_keys(sweep, store);
    else if (!compact_part(access, &sweep->large.items[sweep->large.count - 1]))
        drop_large_key(sweep);
    access_leave(access);
    if (sweep->large.count > 0 || sweep->db < store->databases_used) return true;
    sweep->db = 0;
    return ++sweep->partition < store->partition_count;
}

void sweep_free(Sweep *sweep) {
    while (sweep->large.count > 0) drop_large_key(sweep);
    vector_free(&sweep->large);
}
