#include "commands/key.h"

#include "base/check.h"
#include "commands/blocking.h"
#include "commands/lease.h"
#include "commands/memory_limit.h"
#include "commands/own_expiry.h"
#include "commands/reply.h"
#include "commands/rollback.h"
#include "commands/tracking.h"
#include "commands/transaction.h"
#include "store/interest.h"
#include "store/usage.h"

static OpenKey *opened(Key *key) { return CONTAINER_OF(key, OpenKey, key); }

static void signal_now(Executor *executor, const Key *key, const Session *author) {
    transaction_signal(executor, key);
    blocking_signal(executor, key);
    tracking_signal(executor, key, author);
}

static void signal_deferred(Executor *executor, const Deferred *deferred) {
    Slice name = deferred->texts[0];
    Key key = {.name = name, .hash = keyhash(name), .db = (uint32_t)deferred->number};
    if (interests_near(executor->access, key.hash)) signal_now(executor, &key, deferred->pointer);
}

static NOINLINE void signal_interests(const Call *call, const Key *key) {
    Rollback *rollback = call->executor->rollback;
    // An expiry that a read comes upon is no write of the reader's.
    const Session *author = call->changed ? call->session : nullptr;
    if (rollback)
        rollback_defer(rollback, (Deferred){signal_deferred, author, key->db, {key->name}});
    else signal_now(call->executor, key, author);
}

static void signal_change(Call *call, const Key *key) {
    if (UNLIKELY(interests_near(call->executor->access, key->hash))) signal_interests(call, key);
}

// The entry itself stays until the handle is committed, so that opening a key moves nothing.
static NOINLINE void expire(Call *call, Key *key) {
    bool is_put_off = !call_may_expire(call) ||
                      (!(call->flags & CMD_WRITE) &&
                       !store_prepare_delete(call->executor->access, key->db, key->hash));
    if (is_put_off) { // It only looks as if it were gone.
        store_exchange(key, value_none());
        key->deadline_ms = NEVER;
        return;
    }
    store_will_delete(call->executor->access, key);
    key_delete(call, key);
    call_journal_aside(call, key->db, (Slice[]){SLICE("DEL"), key->name}, 2);
    call->executor->stats.expired_keys++;
    signal_change(call, key);
    key_notify(call, key, NOTIFY_EXPIRED, "expired");
}

static NOINLINE bool is_touch(const Command *command) {
    return command && slice_is(command->full_name, "touch");
}

static bool counts_as_use(const Call *call) {
    if (call->flags & CMD_NO_TOUCH) return false;
    return LIKELY(!(call->session->flags & SESSION_NO_TOUCH)) || is_touch(call->command);
}

static void note_use(const Call *call, const Key *key) {
    Executor *executor = call->executor;
    if (LIKELY(executor->usage.is_plain)) usage_store(&key->spot, executor->usage.stamp);
    else usage_record(key, call->flags & CMD_WRITE, executor->now_ms, &executor->rng);
}

// Work in the background has no command, and only ever deletes.
static NOINLINE void prepare_write(const Call *call, Key *key) {
    Access *access = call->executor->access;
    if (call->command && command_changes_in_place(call->command)) store_will_change(access, key);
    else store_will_delete(access, key);
}

static OpenKey *open_first_time(Call *call, uint32_t db, Slice name, uint64_t hash,
                                const Guess *guess) {
    Executor *executor = call->executor;
    OpenKey *open = key_pool_add(&executor->keys, db, name, hash);
    Key *key = &open->key;
    if (LIKELY(guess)) store_find_guessed(executor->access, key, guess);
    else store_find(executor->access, key);
    key->first_stamp = executor->usage.stamp;
    if (call_has_expired(call, key->deadline_ms)) expire(call, key);
    else if (key->stored && counts_as_use(call)) note_use(call, key);
    if (call->flags & CMD_WRITE) {
        if (UNLIKELY(store_is_guarded(executor->access->store))) prepare_write(call, key);
        if (!key_exists(key) && UNLIKELY(interests_near(executor->access, hash)))
            lease_note_write(call, key);
        if (UNLIKELY(executor->rollback)) rollback_note_write(call, key);
    }
    return open;
}

static void count_read(Call *call, const Key *key) {
    if (key_exists(key)) {
        call->executor->stats.keyspace_hits++;
    } else {
        call->executor->stats.keyspace_misses++;
        key_notify(call, key, NOTIFY_KEY_MISS, "keymiss");
    }
}

static Key *open_hashed(Call *call, uint32_t db, Slice name, uint64_t hash, const Guess *guess) {
    Executor *executor = call->executor;
    OpenKey *open = key_pool_find(&executor->keys, db, name, hash);
    if (open) store_refresh(executor->access, &open->key);
    else open = open_first_time(call, db, name, hash, guess);

    if (call->flags & CMD_READONLY) count_read(call, &open->key);
    return &open->key;
}

NOINLINE Key *key_open(Call *call, uint32_t db, Slice name) {
    return open_hashed(call, db, name, keyhash(name), nullptr);
}

// Handlers mostly open their keys in order, and then what planning found is used again.
FLATTEN Key *arg_key(Call *call, size_t index) {
    ASSERT(index < call->arg_count);
    Slice name = call->args[index];
    uint32_t db = call->session->db;
    if (call->keys == call->keys_end || call->keys->index != index) return key_open(call, db, name);
    const KeyRef *planned = call->keys++;
    if (call->flags & CMD_WRITE) executor_look_ahead(call->executor, planned);
    return open_hashed(call, db, name, planned->hash, executor_guess(call->executor, db, planned));
}

Key *arg_key_to_read(Call *call, size_t index) {
    Key *key = arg_key(call, index);
    if (!(call->flags & CMD_READONLY)) count_read(call, key);
    return key;
}

bool key_allows(Call *call, const Key *key, TypeId type) {
    if (LIKELY(key->value.type == type) || !key_exists(key)) return true;
    return (type == TYPE_STRING && value_is_string(key->value)) || refuse(call, ERR_WRONG_TYPE);
}

bool key_object(Call *call, Key *key, TypeId type, void **handle) {
    *handle = key_exists(key) ? &key->value.root : nullptr;
    return key_allows(call, key, type);
}

bool key_object_or_create(Call *call, Key *key, TypeId type, void **handle) {
    if (!key_exists(key)) key_update(call, key, value_object(type, nullptr));
    return key_object(call, key, type, handle);
}

bool key_bitmap(Call *call, Key *key, Bitmap *bitmap) {
    if (!key_allows(call, key, TYPE_STRING)) return false;
    store_refresh(call->executor->access, key);
    *bitmap = bitmap_of(key->value, &opened(key)->digits);
    return true;
}

// A reader gets a copy, and the key stays compressed.
static NOINLINE Slice lend_expanded(Call *call, Value compressed) {
    Value copy = bitmap_expand(compressed);
    vector_push(&call->executor->keys.loans, copy.data);
    return (Slice){copy.data, copy.size};
}

Slice key_as_string(Call *call, Key *key) {
    store_refresh(call->executor->access, key);
    if (LIKELY(key->value.form < VALUE_OBJECT))
        return value_bytes(key->value, &opened(key)->digits);
    return key_exists(key) ? lend_expanded(call, key->value) : SLICE("");
}

bool key_may_expand(Call *call, Key *key, size_t size) {
    size_t present = key->value.form == VALUE_HEAP ? key->value.size : 0;
    if (UNLIKELY(key->value.type == TYPE_BITMAP))
        size = MAX(size, bitmap_of(key->value, &opened(key)->digits).size);
    return size <= present || call_may_take(call, size - present);
}

bool key_string(Call *call, Key *key, Slice *bytes) {
    if (!key_allows(call, key, TYPE_STRING) ||
        (UNLIKELY(key->value.type == TYPE_BITMAP) && !key_may_expand(call, key, 0)))
        return false;
    *bytes = key_as_string(call, key);
    return true;
}

static char *edit_string(Call *call, Key *key, size_t size, size_t offset, size_t count) {
    if (UNLIKELY(key->value.type == TYPE_BITMAP)) key_update(call, key, bitmap_expand(key->value));
    Slice old = key_as_string(call, key);
    size = MAX(size, old.size);
    if (key->value.form == VALUE_HEAP) {
        string_heap_edit(&key->value, size, offset, count);
        opened(key)->uncommitted = true;
    } else {
        Buffer *scratch = &call->executor->scratch;
        scratch->size = 0;
        Value copy = size > VALUE_PACKED_MAX
                         ? value_heap(size)
                         : value_packed((Slice){buffer_reserve(scratch, VALUE_PACKED_MAX), size});
        memmove(copy.data, old.data, old.size);
        key_update(call, key, copy);
    }
    memset(key->value.data + old.size, 0, size - old.size);
    return key->value.data;
}

char *key_string_edit(Call *call, Key *key, size_t size) {
    return edit_string(call, key, size, 0, SIZE_MAX);
}

char *key_string_edit_part(Call *call, Key *key, size_t offset, size_t count) {
    return edit_string(call, key, offset + count, offset, count);
}

// Before a key gets `value`: whether the one that it has is kept, for undoing.
static bool keeps_old_value(const Call *call, Key *key, Value value) {
    Rollback *rollback = call->executor->rollback;
    return UNLIKELY(rollback) && rollback_note_update(rollback, key, value);
}

void key_update(Call *call, Key *key, Value value) {
    OpenKey *open = opened(key);
    bool is_kept = keeps_old_value(call, key, value);
    Value old = store_exchange(key, value);
    open->uncommitted = true;
    if (old.form == VALUE_NONE) open->created = true;
    else if (old.form >= VALUE_HEAP && !is_kept) store_discard(call->executor->access, key, old);
}

void key_overwrite(Call *call, Key *key, Value value) {
    OpenKey *open = opened(key);
    open->overwritten = key_exists(key);
    open->type_changed =
        open->overwritten && value_type(key->value)->name != value_type(value)->name;
    key->deadline_ms = NEVER;
    key_update(call, key, value);
}

static Value take_value(Key *key) {
    OpenKey *open = opened(key);
    open->uncommitted = true;
    open->created = open->overwritten = open->type_changed = false;
    key->deadline_ms = NEVER;
    return store_exchange(key, value_none());
}

Value key_take(Call *call, Key *key) {
    if (UNLIKELY(call->executor->rollback)) rollback_note_take(call->executor->rollback, key);
    return take_value(key);
}

NOINLINE void key_delete(Call *call, Key *key) {
    bool is_kept = keeps_old_value(call, key, value_none());
    Value old = take_value(key);
    if ((old.form == VALUE_HEAP || (old.form == VALUE_OBJECT && old.root)) && !is_kept)
        store_discard(call->executor->access, key, old);
}

void key_set_deadline(Key *key, int64_t deadline_ms, bool is_relative) {
    ASSERT(key_exists(key));
    key->deadline_ms = deadline_ms;
    key->is_relative = is_relative;
    opened(key)->uncommitted = true;
}

static bool is_emptied(Value value) {
    if (value.form != VALUE_OBJECT) return false;
    const ValueType *type = value_type(value);
    return !value.root || (!type->may_be_empty && type->count(value) == 0);
}

static NOINLINE void notify_change(Call *call, Key *key, NotifyClass class, const char *event,
                                   bool emptied) {
    OpenKey *open = opened(key);
    if (open->created) key_notify(call, key, NOTIFY_NEW, "new");
    if (open->overwritten) key_notify(call, key, NOTIFY_OVERWRITTEN, "overwritten");
    if (open->type_changed) key_notify(call, key, NOTIFY_TYPE_CHANGED, "type_changed");
    if (event) key_notify(call, key, class, event);
    if (emptied) key_notify(call, key, NOTIFY_GENERIC, "del");
}

void key_changed_aside(Call *call, Key *key, NotifyClass class, const char *event) {
    OpenKey *open = opened(key);
    bool emptied = is_emptied(key->value);
    if (emptied) key_delete(call, key);
    if (key->deadline_ms != key->stored_deadline_ms &&
        UNLIKELY(call->executor->engine->obstacles & OBSTACLE_REPLICA))
        own_expiry_note(call, key);
    store_commit(call->executor->access, key);
    signal_change(call, key);
    if (UNLIKELY(notify_is_on())) notify_change(call, key, class, event, emptied);
    open->uncommitted = open->created = open->overwritten = open->type_changed = false;
}

FLATTEN void key_changed(Call *call, Key *key, NotifyClass class, const char *event) {
    call_changed(call);
    key_changed_aside(call, key, class, event);
}

// What is left at the end of a command: an expired entry, a collection that was created and never
// filled, or a root that moved without a change that anyone can see.
static NOINLINE void settle(Call *call, Key *key) {
    if (is_emptied(key->value)) key_delete(call, key);
    DEBUG_ASSERT(!opened(key)->uncommitted || !key_exists(key)); // Or key_changed was forgotten.
    store_commit(call->executor->access, key);
}

FLATTEN void keys_close(Call *call) {
    KeyPool *pool = &call->executor->keys;
    for (size_t i = 0; i < pool->count; i++) {
        OpenKey *open = key_pool_at(pool, i);
        Key *key = &open->key;
        bool moved = key->value.form == VALUE_OBJECT && key->value.root != key->stored_root;
        if (UNLIKELY(open->uncommitted || moved)) settle(call, key);
    }
    key_pool_clear(pool);
}
