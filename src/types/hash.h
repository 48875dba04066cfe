// The field-to-value map behind the H* commands. A field is a table Entry: its name is the key, its
// value a string in any form, and it may have a deadline.
//
// A zeroed Hash is empty. It has no clock: a field stays until it is removed, and a reader passes
// over those that hash_field_is_expired names.
//
// Ownership:  A Hash copies what it is given. What it hands out is borrowed until its next change.
// Threads:    No locking inside. The caller holds the lock of the key that owns it.
// Invariants: 1. Until it outgrows HASH_ORDERED_MAX fields, it keeps them in insertion order.
#pragma once
#include "types/type.h"

constexpr int HASH_ORDERED_MAX = 512;

// The latest deadline that a command may give a field, as in Redis.
constexpr int64_t HASH_DEADLINE_MAX_MS = ((int64_t)1 << 46) - 1;

// The latest that Redis loads, in the year 10889. Valkey's may be later, and are brought forward.
constexpr int64_t HASH_LOADED_MAX_MS = ((int64_t)1 << 48) - 1;

typedef struct Hash {
    Table table; // May be read with table_walk, table_scan and table_random.
} Hash;

extern const ValueType hash_type;

static inline Hash hash_of(Value value) { return (Hash){{value.root}}; }
static inline Value hash_value(Hash hash) { return value_object(TYPE_HASH, hash.table.root); }

void hash_free(Hash *hash); // Leaves it empty.
static inline size_t hash_count(const Hash *hash) { return table_count(&hash->table); }

// Like a key, a field lives through the millisecond of its deadline.
static inline bool hash_field_is_expired(const Entry *field, int64_t now_ms) {
    return field->deadline_ms < now_ms;
}

// No field expires before this time, which may be NEVER. O(1).
static inline int64_t hash_due_ms(const Hash *hash) { return table_due_ms(&hash->table); }

// False if the field is absent or expired at `now_ms`.
bool hash_get(const Hash *hash, Slice name, int64_t now_ms, Entry *field);

// True if the field is new. Replaces both the value and the deadline.
bool hash_set(Hash *hash, Slice name, Slice value, int64_t deadline_ms);

// Where a field is or would go, so that reading and then changing it takes one lookup.
// It lasts until the Hash next changes. A missing field has no deadline.
typedef struct HashSlot {
    bool exists;
    Entry field;
    Spot spot;
    uint64_t name_hash;
} HashSlot;

void hash_find(const Hash *hash, Slice name, HashSlot *slot);

// Takes `string`. The field gets the deadline that the slot's has, which the caller may change.
void hash_store(Hash *hash, HashSlot *slot, Value string);

// For a field that exists.
void hash_set_deadline(Hash *hash, HashSlot *slot, int64_t deadline_ms, bool is_relative);
void hash_remove(Hash *hash, HashSlot *slot);

typedef void HashVisit(void *context, const Entry *field);

// Visits a fair choice of `count` distinct fields, or all if there are fewer.
void hash_sample(const Hash *hash, Rng *rng, size_t count, HashVisit *visit, void *context);

// Removes expired fields until none is left or about `limit` have gone, and returns how many went.
// Each is visited just before its removal.
size_t hash_expire(Hash *hash, int64_t now_ms, size_t limit, HashVisit *visit, void *context);
