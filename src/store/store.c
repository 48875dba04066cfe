#include "store/store.h"

#include "base/check.h"
#include "store/access.h"
#include "types/type.h"

Store *store_new(uint32_t range_count, uint32_t database_count, StoreHooks hooks) {
    ASSERT(range_count > 0 && range_count <= RANGES_MAX && database_count > 0);
    Store *store = mem_zalloc_aligned(sizeof *store);
    store->partition_count = range_count * RANGE_PARTITIONS;
    store->database_count = database_count;
    store->hooks = hooks;
    pins_init(&store->pins);
    store->databases = mem_zalloc(database_count * sizeof(Database *));
    store->partitions = mem_zalloc_aligned(store->partition_count * sizeof(Partition));
    store->range_due_ms = mem_zalloc_aligned(range_count * sizeof(int64_t));
    for (uint32_t i = 0; i < store->partition_count; i++) store->partitions[i].due_ms = NEVER;
    for (uint32_t i = 0; i < range_count; i++) store->range_due_ms[i] = NEVER;
    return store;
}

void store_free(Store *store) {
    for (uint32_t db = 0; db < store->databases_used; db++) database_free(store->databases[db]);
    VECTOR_EACH (&store->accesses, access) access_free(*access);
    vector_free(&store->accesses);
    pins_destroy(&store->pins);
    mem_free((void *)store->databases);
    mem_free((void *)store->range_due_ms);
    mem_free(store->partitions);
    mem_free(store);
}

// Several threads may arrive at once, each holding a different partition.
NOINLINE Database *store_make_database(Store *store, uint32_t db) {
    ASSERT(db < store->database_count);
    uint32_t used = store->databases_used;
    while (used <= db && !atomic_compare_exchange_weak(&store->databases_used, &used, db + 1)) {
    }

    Database *made = mem_zalloc(sizeof *made + store->partition_count * sizeof(Table));
    Database *winner = nullptr;
    made->table_count = store->partition_count;
    if (atomic_compare_exchange_strong(&store->databases[db], &winner, made)) return made;
    mem_free(made);
    return winner;
}

Database *database_share(Database *database) {
    database->sharers++;
    return database;
}

bool database_unshare(Database *database) {
    uint32_t sharers = database->sharers;
    while (sharers > 0)
        if (atomic_compare_exchange_weak(&database->sharers, &sharers, sharers - 1)) return true;
    return false;
}

void database_free(Database *database) {
    if (!database || atomic_fetch_sub(&database->sharers, 1) > 0) return;
    for (uint32_t i = 0; i < database->table_count; i++)
        table_free(&database->tables[i], value_free);
    mem_free(database);
}
