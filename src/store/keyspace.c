#include "store/keyspace.h"

#include "base/check.h"
#include "store/due.h"
#include "store/reaper.h"

static const TableShape keyspace_shape = {.stamped = true};

// `entry` is null for a missing key.
ALWAYS_INLINE void load_entry(const Access *access, Key *key, const Entry *entry) {
    key->stored = entry != nullptr;
    key->value = entry ? entry->value : value_none();
    key->stored_root = key->value.root;
    key->stored_has_due_parts = key->value.is_marked;
    key->deadline_ms = key->stored_deadline_ms = entry ? entry->deadline_ms : NEVER;
    key->is_relative = key->stored_is_relative = entry && entry->is_relative;
    key->value_replaced = false;
    key->moves = access->moves;
}

NOINLINE void store_find(Access *access, Key *key) {
    ASSERT(access_holds(access, store_partition_of(access->store, key->hash)));
    Entry entry;
    key->table = store_table(access->store, key->db, key->hash);
    bool found = table_find(key->table, key->name, key->hash, &key->spot, &entry);
    load_entry(access, key, found ? &entry : nullptr);
}

void store_find_guessed(Access *access, Key *key, const Guess *guess) {
    DEBUG_ASSERT(access_holds(access, store_partition_of(access->store, key->hash)));
    DEBUG_ASSERT(guess->table == store_table(access->store, key->db, key->hash));
    Entry entry;
    key->table = (Table *)guess->table;
    const Spot *spot = &guess->spot;
    if (spot->packed) {
        entry_unpack(spot->packed, spot->size, &entry);
        if (UNLIKELY(!slice_equal(entry.key, key->name))) {
            store_find(access, key);
            return;
        }
        key->spot = *spot;
        load_entry(access, key, &entry);
    } else {
        load_entry(access, key, nullptr);
    }
}

NOINLINE void store_find_again(Access *access, Key *key) {
    key->moves = access->moves;
    if (!key->stored) return;
    Entry entry;
    bool found = table_find(key->table, key->name, key->hash, &key->spot, &entry);
    ASSERT(found);
    if (key->value.form == VALUE_PACKED && !key->value_replaced) key->value = entry.value;
}

void store_will_delete(Access *access, const Key *key) {
    DEBUG_ASSERT(access_holds(access, store_partition_of(access->store, key->hash)));
    ChangeGuard *guard = access->store->guard;
    if (UNLIKELY(guard)) guard->before_change(guard, access, key->db, key->hash, false);
}

// Only a pointer changes in the entry, so nothing moves.
static NOINLINE void copy_if_pinned(Access *access, Key *key) {
    Value pinned = key->value;
    if (!pins_hold(&access->store->pins, pinned)) return;
    store_refresh(access, key);
    key->value = value_type(pinned)->copy(pinned);
    key->value.is_marked = key->stored_has_due_parts;
    key->stored_root = key->value.root;
    table_update(key->table, &key->spot,
                 &(Entry){key->name, key->value, key->stored_deadline_ms, key->stored_is_relative});
    store_discard(access, key, pinned);
}

void store_will_change(Access *access, Key *key) {
    store_will_delete(access, key);
    if (UNLIKELY(pins_exist(&access->store->pins))) copy_if_pinned(access, key);
}

bool store_prepare_delete(Access *access, uint32_t db, uint64_t hash) {
    ChangeGuard *guard = access->store->guard;
    return !guard || guard->before_change(guard, access, db, hash, true);
}

NOINLINE bool store_prepare_change(Access *access, uint32_t db, Slice name, uint64_t hash) {
    Store *store = access->store;
    if (!store_prepare_delete(access, db, hash)) return false;
    Spot spot;
    Entry entry;
    return !pins_exist(&store->pins) ||
           !table_find(store_table(store, db, hash), name, hash, &spot, &entry) ||
           !pins_hold(&store->pins, entry.value);
}

void store_discard(Access *access, const Key *key, Value value) {
    DEBUG_ASSERT(access_holds(access, store_partition_of(access->store, key->hash)));
    if (!pins_adopt(&access->store->pins, value)) reaper_free_value(access->store->reaper, value);
}

static void tally_deadline(Tally *tally, int64_t deadline_ms, int sign) {
    if (deadline_ms == NEVER) return;
    tally->expiring += sign;
    tally->deadline_sum_ms += (__int128)sign * deadline_ms;
}

// A change inside an object that left its root where it was needs no new entry.
static bool entry_is_current(const Key *key) {
    return key->value.form == VALUE_OBJECT && !key->value_replaced &&
           key->value.root == key->stored_root && key->deadline_ms == key->stored_deadline_ms &&
           key->is_relative == key->stored_is_relative;
}

static void write_entry(Access *access, Key *key) {
    Entry entry = {key->name, key->value, key->deadline_ms, key->is_relative};
    entry.value.is_marked = key->stored_has_due_parts;
    Spot before = key->spot;
    if (key->stored) {
        table_update(key->table, &key->spot, &entry);
    } else {
        if (UNLIKELY(table_is_empty(key->table)))
            database_note_use(store_database(access->store, key->db),
                              store_partition_of(access->store, key->hash));
        table_insert(key->table, keyspace_shape, key->hash, &entry, key->first_stamp);
    }
    if (!key->stored || key->spot.size != before.size) access->moves++;
    else key->moves--; // Nothing has moved, but a packed value is to be borrowed from the entry.
}

static NOINLINE void toggle_due_parts(Access *access, Key *key) {
    key->stored_has_due_parts = !key->stored_has_due_parts;
    key->value_replaced = true; // So that the entry is written.
    access->tallies[key->db].with_due_parts += key->stored_has_due_parts ? 1 : -1;
}

void store_commit(Access *access, Key *key) {
    store_refresh(access, key);
    bool exists = key_exists(key);
    int64_t parts_due_ms = value_due_ms(key->value);
    if (UNLIKELY(key->stored_has_due_parts != (parts_due_ms != NEVER)))
        toggle_due_parts(access, key);
    if (exists) {
        if (!entry_is_current(key)) write_entry(access, key);
        if (UNLIKELY(parts_due_ms != NEVER)) table_remind(key->table, key->hash, parts_due_ms);
        int64_t due_ms = MIN(parts_due_ms, key->deadline_ms);
        if (due_ms != NEVER)
            due_lower(access->store, store_partition_of(access->store, key->hash), due_ms);
    } else {
        key->deadline_ms = NEVER;
        if (!key->stored) return;
        table_remove(key->table, &key->spot);
        access->moves++;
    }

    Tally *tally = &access->tallies[key->db];
    tally->keys += exists - key->stored;
    tally_deadline(tally, key->stored_deadline_ms, -1);
    tally_deadline(tally, key->deadline_ms, 1);
    key->stored = exists;
    key->stored_root = key->value.root;
    key->stored_deadline_ms = key->deadline_ms;
    key->stored_is_relative = key->is_relative;
    key->value_replaced = false;
}

void store_postpone(Access *access, const Key *key, int64_t when_ms) {
    table_remind(key->table, key->hash, when_ms);
    due_lower(access->store, store_partition_of(access->store, key->hash), when_ms);
}

size_t store_key_memory(const Key *key, size_t samples) {
    constexpr int BESIDE_ENTRY = 4; // Its stamp, tag and size.
    size_t heap_key = mem_size(entry_heap_key(key->spot.packed));
    return key->spot.size + BESIDE_ENTRY + heap_key +
           value_type(key->value)->memory(key->value, samples);
}

Tally store_tally(const Access *access, uint32_t db) {
    ASSERT(access_is_exclusive(access));
    Tally sum = {};
    VECTOR_EACH (&access->store->accesses, other) {
        const Tally *part = &(*other)->tallies[db];
        sum.keys += part->keys;
        sum.expiring += part->expiring;
        sum.with_due_parts += part->with_due_parts;
        sum.deadline_sum_ms += part->deadline_sum_ms;
    }
    return sum;
}

void store_swap_databases(Access *access, uint32_t first, uint32_t second) {
    ASSERT(access_is_exclusive(access));
    Store *store = access->store;
    access->moves++;
    Database *was_first = store_database(store, first);
    store->databases[first] = store_database(store, second);
    store->databases[second] = was_first;
    VECTOR_EACH (&store->accesses, other) {
        Tally *tallies = (*other)->tallies, swapped = tallies[first];
        tallies[first] = tallies[second];
        tallies[second] = swapped;
    }
}

Database *store_take_database(Access *access, uint32_t db) {
    ASSERT(access_is_exclusive(access));
    access->moves++;
    VECTOR_EACH (&access->store->accesses, other) (*other)->tallies[db] = (Tally){};
    return atomic_exchange(&access->store->databases[db], nullptr);
}
