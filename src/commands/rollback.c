#include "commands/rollback.h"

#include "base/check.h"
#include "base/heap.h"
#include "commands/lease.h"
#include "commands/stored_args.h"
#include "containers/name_map.h"
#include "types/undo.h"

constexpr size_t UNINDEXED_MAX = 8;

// A key as it was.
typedef struct Noted {
    Slice name; // Its bytes follow the struct, and then those of a packed value.
    uint64_t hash;
    uint32_t db;
    uint16_t stamp;
    bool is_relative;
    int64_t deadline_ms;
    Undo undo;
    struct Noted *lender;   // Whose first value the key has on loan now; mostly itself, or null.
    struct Noted *namesake; // In another database.
} Noted;

struct Rollback {
    UndoLender lender;
    Executor *executor;
    VECTOR(Noted *) keys;
    Table by_name;        // Empty while there are few keys.
    Noted *latest;        // The key that was last looked for.
    const void *stranger; // The address that was last found to be no key's, as a result's is.
    Noted *taken;         // Its first value is between two keys.

    VECTOR(Deferred) deferred;
    StoredArgs deferred_texts;

    Stats stats_before;
    size_t ready_before;
    int64_t heap_mark_bytes;
};

void rollback_exchange(Executor *executor, Rollback **other) {
    Rollback *own = executor->rollback;
    executor->rollback = *other;
    undo_lender = *other ? &(*other)->lender : nullptr;
    *other = own;
}

bool rollback_has_grown(Rollback *rollback) {
    constexpr int STEP_BYTES = 1 << 20;
    int64_t balance = heap_thread_balance_bytes();
    if (balance - rollback->heap_mark_bytes < STEP_BYTES) return false;
    rollback->heap_mark_bytes = balance;
    return true;
}

size_t rollback_copied_bytes(const Rollback *rollback) { return rollback->lender.copied_bytes; }

// ---- Noting keys

static bool is_outside_entry(Value value) {
    return value.form == VALUE_HEAP || value.form == VALUE_OBJECT;
}

static Noted *noted_new(Key *key) {
    size_t packed_size = key->value.form == VALUE_PACKED ? key->value.size : 0;
    Noted *noted = mem_alloc(sizeof *noted + key->name.size + packed_size);
    char *name = (char *)(noted + 1), *packed = bytes_copy(name, key->name.data, key->name.size);
    *noted = (Noted){.name = {name, key->name.size},
                     .hash = key->hash,
                     .db = key->db,
                     .stamp = key->stored ? spot_stamp(&key->spot) : 0,
                     .is_relative = key->is_relative,
                     .deadline_ms = key->deadline_ms,
                     .undo.value = key->value};
    if (key->value.form == VALUE_PACKED)
        noted->undo.value.data = memcpy(packed, key->value.data, packed_size);
    if (is_outside_entry(key->value)) {
        noted->lender = noted;
        noted->undo.lent = &key->value;
    }
    return noted;
}

static bool is_key(const Noted *noted, const Key *key) {
    return noted->hash == key->hash && noted->db == key->db && slice_equal(noted->name, key->name);
}

static Noted *find_noted(const Rollback *rollback, const Key *key) {
    if (rollback->keys.count <= UNINDEXED_MAX) {
        VECTOR_EACH (&rollback->keys, noted) {
            if (is_key(*noted, key)) return *noted;
        }
        return nullptr;
    }
    Noted *noted = name_map_get(&rollback->by_name, key->name);
    while (noted && noted->db != key->db) noted = noted->namesake;
    return noted;
}

static void add_noted(Rollback *rollback, Noted *added) {
    vector_push(&rollback->keys, added);
    size_t count = rollback->keys.count;
    if (count <= UNINDEXED_MAX) return;
    for (size_t i = table_is_empty(&rollback->by_name) ? 0 : count - 1; i < count; i++) {
        Noted *noted = rollback->keys.items[i];
        noted->namesake = name_map_get(&rollback->by_name, noted->name);
        name_map_put(&rollback->by_name, noted->name, noted);
    }
}

// A key that is not noted yet has not changed yet.
static Noted *note(Rollback *rollback, Key *key) {
    if (rollback->latest && is_key(rollback->latest, key)) return rollback->latest;
    Noted *noted = find_noted(rollback, key);
    if (!noted) {
        store_refresh(rollback->executor->access, key);
        add_noted(rollback, noted = noted_new(key));
    }
    return rollback->latest = noted;
}

// Whose first value the key has on loan, or null.
static Noted *lender_of(Noted *noted, Key *key) {
    if (noted->lender && !noted->lender->undo.lent) noted->lender = nullptr; // It has a copy.
    if (noted->lender) noted->lender->undo.lent = &key->value;
    return noted->lender;
}

static Undo *find_undo(UndoLender *lender, const void *address) {
    Rollback *rollback = CONTAINER_OF(lender, Rollback, lender);
    const KeyPool *pool = &rollback->executor->keys;
    if (address == rollback->stranger) return nullptr;
    for (size_t i = pool->count; i-- > 0;) {
        Key *key = &key_pool_at(pool, i)->key;
        if (!is_outside_entry(key->value)) continue;
        if (address != &key->value.root && address != key->value.root) continue;
        Noted *owner = lender_of(note(rollback, key), key);
        return owner ? &owner->undo : nullptr;
    }
    rollback->stranger = address;
    return nullptr;
}

// Commands of the keyspace category move and drop values, and never look inside one.
static bool may_change_unrecorded(const Command *command, Value value) {
    if (command->acl & ACL_KEYSPACE || !command_changes_in_place(command)) return false;
    return !value_type(value)->records_undo && command->undo != UNDO_RECORDED;
}

void rollback_note_write(const Call *call, Key *key) {
    Rollback *rollback = call->executor->rollback;
    rollback->stranger = nullptr;
    Noted *owner = lender_of(note(rollback, key), key);
    if (owner && may_change_unrecorded(call->command, key->value)) undo_copy(&owner->undo);
}

// Ends the loan that a key has, since it is about to lose its value. Returns whose it was, or null.
static Noted *call_in(Noted *noted, Key *key) {
    Noted *owner = lender_of(noted, key);
    if (!owner) return nullptr;
    owner->undo.value = key->value;
    owner->undo.lent = nullptr;
    noted->lender = nullptr;
    return owner;
}

void rollback_note_take(Rollback *rollback, Key *key) {
    ASSERT(!rollback->taken);
    rollback->taken = call_in(note(rollback, key), key);
}

bool rollback_note_update(Rollback *rollback, Key *key, Value value) {
    Noted *noted = note(rollback, key), *taken = rollback->taken;
    bool keeps = call_in(noted, key) != nullptr;
    if (taken && is_outside_entry(value) && value.root == taken->undo.value.root) {
        noted->lender = taken;
        taken->undo.lent = &key->value;
        rollback->taken = nullptr;
    }
    return keeps;
}

void rollback_defer(Rollback *rollback, Deferred deferred) {
    vector_push(&rollback->deferred, deferred);
    stored_args_add(&rollback->deferred_texts, deferred.texts, COUNT_OF(deferred.texts));
}

// ---- Beginning and ending

void rollback_begin(Executor *executor) {
    ASSERT(!executor->rollback && executor->effects.unit_effects == 0);
    Rollback *rollback = mem_alloc(sizeof *rollback);
    *rollback = (Rollback){.lender.find = find_undo,
                           .executor = executor,
                           .stats_before = executor->stats,
                           .ready_before = executor->ready.count,
                           .heap_mark_bytes = heap_thread_balance_bytes()};
    rollback_exchange(executor, &rollback);
    leases_begin_trial(executor);
}

static Rollback *detach(Executor *executor, bool commits) {
    leases_end_trial(executor, commits);
    Rollback *rollback = nullptr;
    rollback_exchange(executor, &rollback);
    ASSERT(rollback && !rollback->taken);
    return rollback;
}

static void rollback_free(Rollback *rollback) {
    VECTOR_EACH (&rollback->keys, noted) {
        buffer_free(&(*noted)->undo.steps);
        mem_free(*noted);
    }
    vector_free(&rollback->keys);
    table_free(&rollback->by_name, nullptr);
    vector_free(&rollback->deferred);
    stored_args_free(&rollback->deferred_texts);
    mem_free(rollback);
}

static Key key_named(const Noted *noted) {
    return (Key){.name = noted->name, .hash = noted->hash, .db = noted->db};
}

static void discard(Access *access, const Noted *noted, Value value) {
    if (!is_outside_entry(value) || !value.root) return;
    Key key = key_named(noted);
    store_discard(access, &key, value);
}

void rollback_commit(Executor *executor) {
    Rollback *rollback = detach(executor, true);
    VECTOR_EACH (&rollback->keys, noted) {
        if (!(*noted)->undo.lent) discard(executor->access, *noted, (*noted)->undo.value);
    }
    const Slice *texts = stored_args_seal(&rollback->deferred_texts);
    VECTOR_EACH (&rollback->deferred, deferred) {
        memcpy(deferred->texts, texts, sizeof deferred->texts);
        texts += COUNT_OF(deferred->texts);
        deferred->run(executor, deferred);
    }
    rollback_free(rollback);
}

// Afterwards `lender` is set only where the key's present value is another's to restore.
static void recover_loan(Access *access, Noted *noted) {
    if (noted->lender && !noted->lender->undo.lent) noted->lender = nullptr;
    if (!noted->lender) return;
    Key key = key_named(noted);
    store_find(access, &key);
    noted->lender->undo.value = key.value;
}

static void restore(Access *access, Noted *noted) {
    undo_apply(&noted->undo);
    Key key = key_named(noted);
    store_find(access, &key);
    Value replaced = store_exchange(&key, noted->undo.value);
    key.deadline_ms = noted->deadline_ms;
    key.is_relative = noted->is_relative;
    key.first_stamp = noted->stamp;
    store_commit(access, &key);
    if (!noted->lender) discard(access, noted, replaced);
}

// A snapshot has saved each of these keys before it first changed, so it needs no further warning.
// A key that expired on the way comes back expired, and goes again when it is next met.
void rollback_undo(Executor *executor) {
    Rollback *rollback = detach(executor, false);
    VECTOR_EACH (&rollback->keys, noted) recover_loan(executor->access, *noted);
    VECTOR_EACH (&rollback->keys, noted) restore(executor->access, *noted);

    effects_drop_unit(&executor->effects);
    while (executor->ready.count > rollback->ready_before)
        mem_free((char *)executor->ready.items[--executor->ready.count].name.data);
    executor->stats.changes = rollback->stats_before.changes;
    executor->stats.expired_keys = rollback->stats_before.expired_keys;
    executor->stats.expired_subkeys = rollback->stats_before.expired_subkeys;
    rollback_free(rollback);
}
