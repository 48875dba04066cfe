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

    size_t count = store->partition_count, words = (count + 63) / 64;
    Database *made = mem_zalloc(sizeof *made + count * sizeof(Table) + words * sizeof(uint64_t));
    made->used_tables = (_Atomic uint64_t *)(made->tables + count);
    Database *winner = nullptr;
    made->table_count = store->partition_count;
    if (atomic_compare_exchange_strong(&store->databases[db], &winner, made)) return made;
    mem_free(made);
    return winner;
}

static bool is_used(const Database *database, uint32_t partition) {
    return database->used_tables[partition / 64] >> partition % 64 & 1;
}

// Only walks clear the bits, so a key that comes and goes writes no shared word.
NOINLINE void database_note_use(Database *database, uint32_t partition) {
    if (!is_used(database, partition))
        database->used_tables[partition / 64] |= (uint64_t)1 << partition % 64;
}

void database_note_if_empty(Database *database, uint32_t partition) {
    if (table_is_empty(&database->tables[partition]))
        database->used_tables[partition / 64] &= ~((uint64_t)1 << partition % 64);
}

uint32_t database_next_used(const Database *database, uint32_t from) {
    for (; from < database->table_count; from += 64 - from % 64) {
        uint64_t bits = database->used_tables[from / 64] >> from % 64;
        if (bits) return from + (uint32_t)__builtin_ctzll(bits);
    }
    return database->table_count;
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
