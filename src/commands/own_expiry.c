#include "commands/own_expiry.h"

#include "commands/key.h"
#include "commands/rollback.h"

struct OwnExpiry {
    Lock lock;   // For those who hold the gate shared.
    Table table; // Of deadlines. A name is the database's number in four bytes, and then the key.
    Buffer name;
    _Atomic int64_t due_ms;
};

OwnExpiry *own_expiry_new() {
    OwnExpiry *own = mem_zalloc(sizeof *own);
    own->due_ms = NEVER;
    return own;
}

void own_expiry_clear(OwnExpiry *own) {
    table_free(&own->table, nullptr);
    buffer_free(&own->name);
    own->due_ms = NEVER;
}

void own_expiry_free(OwnExpiry *own) {
    own_expiry_clear(own);
    mem_free(own);
}

static void set_deadline(Table *table, Slice name, int64_t deadline_ms) {
    uint64_t hash = keyhash(name);
    Spot spot;
    if (table_find(table, name, hash, &spot, &(Entry){})) table_remove(table, &spot);
    Entry entry = {.key = name, .value = value_integer(0), .deadline_ms = deadline_ms};
    if (deadline_ms != NEVER) table_insert(table, (TableShape){}, hash, &entry, 0);
}

static void note_deadline(Engine *engine, uint32_t db, Slice key, int64_t deadline_ms) {
    OwnExpiry *own = engine->own_expiry;
    if (LIKELY(deadline_ms == NEVER && own->due_ms == NEVER)) return;
    lock_acquire(&own->lock);
    buffer_clear(&own->name);
    buffer_append(&own->name, (Slice){(const char *)&db, sizeof db});
    buffer_append(&own->name, key);
    set_deadline(&own->table, buffer_slice(&own->name), deadline_ms);
    bool is_earliest = deadline_ms < own->due_ms;
    own->due_ms = table_due_ms(&own->table);
    lock_release(&own->lock);
    if (is_earliest) mailbox_ring(&engine->executors.items[0]->mailbox);
}

static void note_deferred(Executor *executor, const Deferred *deferred) {
    uint32_t db = load_u32(deferred->texts[0].data);
    note_deadline(executor->engine, db, deferred->texts[1], deferred->number);
}

NOINLINE void own_expiry_note(const Call *call, const Key *key) {
    Executor *executor = call->executor;
    int64_t deadline_ms = call->session->flags & SESSION_REPLAY ? NEVER : key->deadline_ms;
    Slice db = {(const char *)&key->db, sizeof key->db};
    if (executor->rollback)
        rollback_defer(executor->rollback,
                       (Deferred){note_deferred, .number = deadline_ms, .texts = {db, key->name}});
    else note_deadline(executor->engine, key->db, key->name, deadline_ms);
}

int64_t own_expiry_next_ms(const OwnExpiry *own) {
    int64_t due_ms = own->due_ms;
    return due_ms == NEVER ? NEVER : due_ms + 1;
}

// Opening a key as a writer is what expires it, on a replica too. False if that would have to wait
// for a snapshot.
static bool expire_key(Executor *executor, Slice name) {
    Session session = {.db = load_u32(name.data)};
    Slice key = slice_from(name, sizeof session.db);
    if (!store_prepare_delete(executor->access, session.db, keyhash(key))) return false;
    Call call = call_in_background(executor, &session);
    call.flags |= CMD_WRITE;
    key_open(&call, session.db, key);
    keys_close(&call);
    executor_end_unit(executor);
    return true;
}

void own_expiry_run(Executor *executor) {
    constexpr int BUCKETS_AT_ONCE = 64;
    constexpr int POSTPONE_MS = 10;
    OwnExpiry *own = executor->engine->own_expiry;
    DueKeys *due = &executor->due;
    executor_enter_exclusive(executor);
    bool may_expire = !(executor->engine->obstacles & (OBSTACLE_PAUSED | OBSTACLE_BUSY));
    for (int i = 0; i < BUCKETS_AT_ONCE && may_expire && own->due_ms < executor->now_ms; i++) {
        due_take_from_table(&own->table, executor->now_ms, due);
        Slice name = {due->names.data, 0};
        VECTOR_EACH (&due->sizes, size) {
            name = (Slice){name.data + name.size, *size};
            bool is_done = expire_key(executor, name);
            set_deadline(&own->table, name, is_done ? NEVER : executor->now_ms + POSTPONE_MS);
        }
        own->due_ms = table_due_ms(&own->table);
    }
    executor_leave(executor);
}
