// Reading and writing keys. Entries move, so nobody keeps a pointer to one: a Key is a copy of an
// entry, which its user changes and then commits.
//
// Ownership: The store owns the values in it. A VALUE_PACKED string in a Key is borrowed until the
//            next commit of any key, or until the lock is released.
// Threads:   The Access holds the key's partition, or the exclusive gate where that is said.
#pragma once
#include "containers/guess.h"
#include "store/access.h"
#include "types/type.h"

typedef struct Key {
    Slice name; // Borrowed, and never from the store.
    uint64_t hash;
    uint32_t db;
    Value value; // VALUE_NONE if the key is missing.
    int64_t deadline_ms;
    bool is_relative; // As an Entry's. Without a deadline it means nothing.

    // The store's own: the entry as the table has it, valid while the Access's `moves` is this.
    uint64_t moves;
    Table *table;
    Spot spot;
    void *stored_root;
    int64_t stored_deadline_ms;
    bool stored, value_replaced, stored_is_relative;
    bool stored_has_due_parts; // For the Tally. The entry keeps it as its value's mark.
    uint16_t first_stamp;      // For an entry that the next commit creates.
} Key;

static inline bool key_exists(const Key *key) { return key->value.form != VALUE_NONE; }

// Fills in a Key from its name, hash and db. Deadlines mean nothing at this level.
void store_find(Access *access, Key *key);
void store_find_guessed(Access *access, Key *key, const Guess *guess); // Made under the same lock.

// Brings a Key up to date after others were committed. Its uncommitted changes stay.
void store_find_again(Access *access, Key *key);

static inline void store_refresh(Access *access, Key *key) {
    if (UNLIKELY(key->moves != access->moves)) store_find_again(access, key);
}

// Whether changes need any preparing at present.
static inline bool store_is_guarded(const Store *store) {
    return store->guard || pins_exist(&store->pins);
}

// Whether every write should be parked, whatever keys it names.
static inline bool store_is_overrun(const Store *store) {
    return store->guard && store->guard->is_overrun(store->guard);
}

// Must come before any change to a key, to its deadline or inside its value. It lets a snapshot
// save the key, and gives the key a copy in place of a pinned value. store_will_delete makes no
// copy, so it suits any change that writes nothing inside the value.
void store_will_change(Access *access, Key *key);
void store_will_delete(Access *access, const Key *key);

// These do the same work before a command starts. They return false, and the command is parked, if
// that would mean copying a pinned value or adding to a snapshot's full queue.
bool store_prepare_delete(Access *access, uint32_t db, uint64_t hash);
bool store_prepare_change(Access *access, uint32_t db, Slice name, uint64_t hash);

// Gives the Key another value, or VALUE_NONE, and returns the old one, which is now the caller's.
static inline Value store_exchange(Key *key, Value value) {
    Value old = key->value;
    key->value = value;
    key->value_replaced = true;
    return old;
}

// Disposes of a value that was in the store under this key.
void store_discard(Access *access, const Key *key, Value value);

// Makes the table agree with the Key.
void store_commit(Access *access, Key *key);

// In place of a commit, for an unchanged Key that is due and cannot be attended to until `when_ms`.
void store_postpone(Access *access, const Key *key, int64_t when_ms);

// The bytes that a Key without uncommitted changes takes in the store, with its value.
size_t store_key_memory(const Key *key, size_t samples);

// These need the exclusive gate.
Tally store_tally(const Access *access, uint32_t db);
void store_swap_databases(Access *access, uint32_t first, uint32_t second);
Database *store_take_database(Access *access, uint32_t db); // Leaves it empty. May be null.
