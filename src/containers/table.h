// The hash table behind the keyspace and the collections: packed blocks of about ten entries,
// split and merged one at a time (linear hashing), so it never pauses to rehash.
//
// A Table is one word, and a zeroed one is empty. A small one is a single block.
//
// Ownership:  A table copies keys and packed values. An Entry that it hands out borrows from it,
//             and like a Spot or a TableWalk lasts until the table next changes. An Entry passed
//             in may borrow from the table. Heap strings and objects stay the caller's to free.
// Threads:    No locking inside. Functions that take a const Table may run side by side.
// Invariants: 1. Each key appears once; `hash` is always keyhash(key).
//             2. Until a table outgrows its shape's `ordered_max`, it keeps insertion order.
//             3. An empty table holds no memory: its root is null.
//             4. No deadline or reminder in a bucket is earlier than that bucket's due time.
#pragma once
#include "base/keyhash.h"
#include "base/rng.h"
#include "containers/entry.h"

typedef struct Table {
    void *root;
} Table;

// What its user fixes about a table. Every insertion passes the same shape.
typedef struct TableShape {
    uint16_t ordered_max;
    bool stamped; // Each entry has a stamp: 16 bits, at first zero, that can be set in place.
} TableShape;

constexpr size_t TABLE_STAMP_SIZE = sizeof(uint16_t);

// Where an entry is.
typedef struct Spot {
    uint8_t *packed;
    uint64_t bucket : 32;
    uint64_t index : 16;
    uint64_t size : 16; // Without the stamp.
} Spot;

void table_free(Table *table, void (*free_value)(Value)); // `free_value` may be null.
Table table_copy(const Table *table, Value (*copy_value)(Value));
void table_check(const Table *table); // Asserts the invariants; O(n).

// Exact up to `samples` entries, and above that judged by about so many. `measure` may be null.
size_t table_memory(const Table *table, size_t samples, size_t (*measure)(Value));

size_t table_count(const Table *table);
size_t table_bucket_count(const Table *table); // At most 1 while the table keeps insertion order.
static inline bool table_is_empty(const Table *table) { return !table->root; }

bool table_find(const Table *table, Slice key, uint64_t hash, Spot *spot, Entry *entry);
bool table_may_have(const Table *table, uint64_t hash); // Wrongly true a few times in a hundred.

// The key must be absent. `stamp` counts only in a stamped table.
void table_insert(Table *table, TableShape shape, uint64_t hash, const Entry *entry,
                  uint16_t stamp);

// A packed entry that is in no table yet. Its stamp, if it is to have one, is part of its size.
typedef struct LooseEntry {
    const uint8_t *packed;
    uint64_t hash;
    int64_t due_ms; // Its deadline, or an earlier reminder.
    uint8_t size;
} LooseEntry;

// Fills an empty table with more than `ordered_max` entries, whose heap keys it takes over. If a
// key is there twice, it gives that key instead and leaves the table empty.
[[nodiscard]] bool table_build(Table *table, TableShape shape, const LooseEntry *entries,
                               size_t count, Slice *repeated);

// Replaces the value and deadline; `entry` has the same key. The entry keeps its place in the order
// and its stamp, and `spot` follows it.
void table_update(Table *table, Spot *spot, const Entry *entry);
void table_remove(Table *table, const Spot *spot);

// Moves the last entry of a table that keeps insertion order to `position`.
void table_move_newest(Table *table, size_t position);

static inline uint16_t spot_stamp(const Spot *spot) { return load_u16(spot->packed + spot->size); }

static inline void spot_set_stamp(const Spot *spot, uint16_t stamp) {
    store_u16(spot->packed + spot->size, stamp);
}

// A lookup is a chain of cache misses. Given many to do, take them all through each stage in turn
// before the first table_find, and their misses overlap.
typedef enum { PREFETCH_ROOT, PREFETCH_BUCKET, PREFETCH_BLOCK, PREFETCH_ENTRY } PrefetchStage;
void table_prefetch(const Table *table, uint64_t hash, PrefetchStage stage);

// Each entry is equally likely. The table must not be empty.
void table_random(const Table *table, Rng *rng, Spot *spot, Entry *entry);

// Walks a table that does not change meanwhile. After each step, `spot` is where the entry is.
typedef struct TableWalk {
    Spot spot;
    const Table *table;
    const struct Block *block;
    uint8_t *next_packed;
    uint32_t next_index, next_bucket, end_bucket;
} TableWalk;

TableWalk table_walk(const Table *table);
bool table_next(TableWalk *walk, Entry *entry);
TableWalk table_walk_bucket(const Table *table, size_t bucket); // Below table_bucket_count.
void table_prefetch_bucket(const Table *table, size_t bucket);  // Some time before that walk.

// Walks the one bucket at `*cursor` and advances the cursor, which starts and ends at 0. The table
// may change between calls: an entry that is there all along is met at least once.
TableWalk table_scan(const Table *table, uint32_t *cursor);

// These apply mem_compact. The second leaves the root of a table of several buckets as it is.
void table_compact_directory(Table *table);
void table_compact_bucket(Table *table, uint32_t cursor);

// Each bucket has a due time, so expired entries are found without an index of them. Inserting or
// updating an entry counts its deadline in; a reminder adds some other time on an entry's behalf.
// Due times are lower bounds: they outlive their cause until the bucket is taken.
int64_t table_due_ms(const Table *table); // The earliest, or NEVER.
int64_t table_bucket_due_ms(const Table *table, size_t bucket);
void table_remind(Table *table, uint64_t hash, int64_t when_ms);

// Walks the bucket with the earliest due time, which must not be NEVER. The caller then gives that
// bucket its true due time with table_set_due, before the table changes.
TableWalk table_walk_due(const Table *table);
void table_set_due(Table *table, const TableWalk *walk, int64_t when_ms);
