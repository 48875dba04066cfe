// Finding the keys that are due, exactly and without an index of them. A lower bound on the next
// deadline is kept for each bucket, table, partition and range; a search follows the ones that have
// passed and corrects them on its way.
#pragma once
#include "base/buffer.h"
#include "store/access.h"

void due_lower_range(Store *store, uint32_t range, int64_t when_ms);

// The caller holds the partition.
static inline void due_lower(Store *store, uint32_t partition, int64_t when_ms) {
    _Atomic int64_t *due_ms = &store->partitions[partition].due_ms;
    if (LIKELY(when_ms >= atomic_load_explicit(due_ms, memory_order_relaxed))) return;
    *due_ms = when_ms;
    due_lower_range(store, partition / RANGE_PARTITIONS, when_ms);
}

// These three need no lock. One thread looks after a range, and recounts it after a search.
static inline int64_t due_range_ms(const Store *store, uint32_t range) {
    return store->range_due_ms[range];
}

static inline int64_t due_partition_ms(const Store *store, uint32_t partition) {
    return store->partitions[partition].due_ms;
}

void due_recount_range(Store *store, uint32_t range);

// Copies of names, so that they outlive the entries that they came from.
typedef struct DueKeys {
    uint32_t db;
    Buffer names;
    VECTOR(size_t) sizes;
} DueKeys;

// Takes one bucket of a held partition that was due before `now_ms`, and lists its keys that are
// past their deadline or have parts that are. Each of those must then be committed, which makes it
// due again if it needs to be. Returns false when the partition has no such bucket left.
bool due_take_bucket(Access *access, uint32_t partition, int64_t now_ms, DueKeys *keys);

// The same for one table, which must be due.
void due_take_from_table(Table *table, int64_t now_ms, DueKeys *keys);

void due_keys_free(DueKeys *keys);
