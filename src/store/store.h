// The keyspace: databases, split by key hash into partitions that each have a lock.
//
// Threads:    A thread reaches the data through an Access of its own; access.h has the lock rules.
// Invariants: 1. A key's partition depends on its name alone, so one lock covers that name in
//                every database.
//             2. No table of a partition is due before the partition is, and no partition of a
//                range before the range is.
#pragma once
#include "base/link.h"
#include "base/lock.h"
#include "base/vector.h"
#include "containers/table.h"
#include "store/pins.h"

// Each worker brings a range of partitions and expires their keys. This many make it unlikely that
// two workers' batches meet, and keep each table small.
constexpr int RANGE_PARTITIONS = 1024;
constexpr int RANGES_MAX = 1024;

typedef struct Partition {
    Lock lock;
    _Atomic uint32_t holder;     // The holding Access's id, or 0. Only the holder can see its own.
    _Atomic int64_t due_ms;      // Written under the lock, read without.
    struct Interests *interests; // Null while nobody has one; see interest.h.
} Partition;

typedef struct Database {
    uint32_t table_count;
    _Atomic uint32_t sharers;      // Owners besides the first.
    void *guard_state;             // The ChangeGuard's own.
    _Atomic uint64_t *used_tables; // A bit for each, set at least while it has keys.
    Table tables[];                // One for each partition.
} Database;

struct Access;

// Sees each key before it changes, with its partition held; a snapshot is one. If `may_park`, it
// may turn the change away for now by returning false.
typedef struct ChangeGuard {
    bool (*before_change)(struct ChangeGuard *guard, struct Access *access, uint32_t db,
                          uint64_t hash, bool may_park);
    bool (*is_overrun)(struct ChangeGuard *guard); // By changes that it could not turn away.
} ChangeGuard;

// With the ChangeGuard, the store's only way upward.
typedef struct StoreHooks {
    void *context;
    // A range has become due earlier than it was. Called with a partition locked.
    void (*range_due)(void *context, uint32_t range);
} StoreHooks;

typedef struct Store {
    uint32_t partition_count, database_count;
    Partition *partitions;
    _Atomic int64_t *range_due_ms;
    Database *_Atomic *databases;    // Each is made when it is first used.
    _Atomic uint32_t databases_used; // One past the highest that was.
    StoreHooks hooks;
    ChangeGuard *guard;    // Mostly null. Set under the exclusive gate.
    struct Reaper *reaper; // Borrowed. It frees the large values that are discarded.
    Pins pins;             // It also keeps the gate out of the cache lines above.

    Lock gate;                        // Held with every Access's seat, it is the exclusive gate.
    VECTOR(struct Access *) accesses; // Guarded by `gate`.
    Lock reservation;
    bool is_reserved; // Changes under the exclusive gate; see access_reserve.
} Store;

Store *store_new(uint32_t range_count, uint32_t database_count, StoreHooks hooks);
void store_free(Store *store); // With its data and its Accesses.

Database *store_make_database(Store *store, uint32_t db);

static inline Database *store_database(Store *store, uint32_t db) {
    Database *database = atomic_load_explicit(&store->databases[db], memory_order_acquire);
    return LIKELY(database) ? database : store_make_database(store, db);
}

static inline uint32_t store_partition_of(const Store *store, uint64_t hash) {
    return keyhash_partition(hash, store->partition_count);
}

// The table that a key with this hash belongs in.
static inline Table *store_table(Store *store, uint32_t db, uint64_t hash) {
    return &store_database(store, db)->tables[store_partition_of(store, hash)];
}

// So that a walk over a small database locks few partitions. The first two need the partition.
void database_note_use(Database *database,
                       uint32_t partition); // Before its table gets a first key.
void database_note_if_empty(Database *database, uint32_t partition);
uint32_t database_next_used(const Database *database, uint32_t from); // `table_count` if none is.

Database *database_share(Database *database); // Adds an owner, who also calls database_free.
bool database_unshare(Database *database);    // Drops an owner, unless it is the last.
void database_free(Database *database); // For the last, with its keys and values. Null is allowed.
