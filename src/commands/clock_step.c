#include "commands/clock_step.h"

#include <stdlib.h>

#include "base/log.h"
#include "commands/blocking.h"
#include "commands/handler.h"
#include "commands/own_expiry.h"
#include "commands/stored_args.h"
#include "types/hash.h"

// While the data must not change, the server keeps its old time.
constexpr unsigned FREEZING = OBSTACLE_LOADING | OBSTACLE_BUSY | OBSTACLE_PAUSED;

typedef struct Shift {
    Call call;
    int64_t step_ms, moved;
    StoredArgs keys, fields; // Names, since entries move as they are rewritten.
} Shift;

static int64_t shifted_ms(const Shift *shift, int64_t deadline_ms, int64_t latest_ms) {
    if (!add_int64(&deadline_ms, shift->step_ms)) return latest_ms;
    return MIN(MAX(deadline_ms, 1), latest_ms);
}

static void record(Shift *shift, uint32_t db, const Slice *effect, size_t count) {
    call_journal_aside(&shift->call, db, effect, count);
    effects_end_unit(&shift->call.executor->effects);
    shift->moved++;
}

static void shift_fields(Shift *shift, Key *key) {
    Hash *hash = (Hash *)&key->value.root;
    Entry field;
    stored_args_clear(&shift->fields);
    for (TableWalk walk = table_walk(&hash->table); table_next(&walk, &field);)
        if (field.is_relative) stored_args_add(&shift->fields, &field.key, 1);
    const Slice *names = stored_args_seal(&shift->fields);
    for (size_t i = 0; i < shift->fields.args.count; i++) {
        HashSlot slot;
        hash_find(hash, names[i], &slot);
        int64_t deadline_ms = shifted_ms(shift, slot.field.deadline_ms, HASH_DEADLINE_MAX_MS);
        hash_set_deadline(hash, &slot, deadline_ms, true);
        Slice effect[] = {
            SLICE("HPEXPIREAT"), key->name,  slice_from_int64(&(Digits){}, deadline_ms),
            SLICE("FIELDS"),     SLICE("1"), names[i]};
        record(shift, key->db, effect, COUNT_OF(effect));
    }
}

static bool has_field_deadlines(Value value) {
    return value.type == TYPE_HASH && value_due_ms(value) != NEVER;
}

// No client can see a change, so watchers and subscribers hear nothing.
static void shift_key(Shift *shift, uint32_t db, Slice name) {
    Access *access = shift->call.executor->access;
    Key key = {.name = name, .hash = keyhash(name), .db = db};
    store_find(access, &key);
    store_will_delete(access, &key); // The value stays as it is.
    if (key.is_relative) {
        key.deadline_ms = shifted_ms(shift, key.deadline_ms, NEVER - 1);
        Slice effect[] = {SLICE("PEXPIREAT"), name, slice_from_int64(&(Digits){}, key.deadline_ms)};
        record(shift, db, effect, COUNT_OF(effect));
        if (shift->call.executor->engine->obstacles & OBSTACLE_REPLICA)
            own_expiry_note(&shift->call, &key);
    }
    if (has_field_deadlines(key.value)) {
        store_will_change(access, &key);
        shift_fields(shift, &key);
    }
    store_commit(access, &key);
}

static void shift_table(Shift *shift, uint32_t db, const Table *table) {
    if (table_due_ms(table) == NEVER) return;
    Entry entry;
    stored_args_clear(&shift->keys);
    for (TableWalk walk = table_walk(table); table_next(&walk, &entry);)
        if (entry.is_relative || has_field_deadlines(entry.value))
            stored_args_add(&shift->keys, &entry.key, 1);
    const Slice *names = stored_args_seal(&shift->keys);
    for (size_t i = 0; i < shift->keys.args.count; i++) shift_key(shift, db, names[i]);
    Executor *executor = shift->call.executor;
    effects_flush(&executor->effects, &executor->engine->journal);
}

static void shift_all(Executor *executor, int64_t step_ms) {
    Store *store = executor->engine->store;
    Session session = {};
    Shift shift = {.call = call_make(executor, &session, nullptr, nullptr, 0), .step_ms = step_ms};
    for (uint32_t db = 0; db < store->databases_used; db++) {
        const Database *database = store->databases[db];
        if (!database) continue;
        for (uint32_t i = 0; i < database->table_count; i++)
            shift_table(&shift, db, &database->tables[i]);
        blocking_signal_database(executor, db); // So that they set their retries anew.
    }
    stored_args_free(&shift.keys);
    stored_args_free(&shift.fields);
    executor->stats.changes += shift.moved;
    log_warning("The system's clock was set %s by %.3f s; %lld times to live moved with it",
                step_ms < 0 ? "back" : "forward", (double)llabs(step_ms) / 1000,
                (long long)shift.moved);
}

static NOINLINE void follow(Executor *executor) {
    Engine *engine = executor->engine;
    if (engine->obstacles & FREEZING) return;
    access_enter_exclusive(executor->access);
    int64_t step_ms = engine->obstacles & FREEZING ? 0 : clock_take_step();
    executor_tick(executor);
    if (step_ms != 0) {
        shift_all(executor, step_ms);
        VECTOR_EACH (&engine->executors, each) {
            (*each)->command_rate = (Meter){};
            mailbox_ring(&(*each)->mailbox); // Absolute deadlines may have come nearer.
        }
    }
    executor_leave(executor);
}

void clock_step_follow(Executor *executor) {
    if (UNLIKELY(clock_may_have_stepped())) follow(executor);
}
