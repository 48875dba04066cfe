#include "commands/hash_key.h"

#include "commands/handler.h"

constexpr int EXPIRED_AT_ONCE = 256;

static bool has_due_fields(const Call *call, const Key *key) {
    Hash hash = hash_of(key->value);
    return key->value.type == TYPE_HASH && call_has_expired(call, hash_due_ms(&hash));
}

static Hash *handle_of(Key *key) { return (Hash *)&key->value.root; }

typedef struct Expiry {
    Call *call;
    Key *key;
} Expiry;

static void record_expiry(void *context, const Entry *field) {
    const Expiry *expiry = context;
    Slice effect[] = {SLICE("HDEL"), expiry->key->name, field->key};
    call_journal_aside(expiry->call, expiry->key->db, effect, COUNT_OF(effect));
    hash_note_field(expiry->call, field->key);
    expiry->call->executor->stats.expired_subkeys++;
}

static NOINLINE bool expire_due(Call *call, Key *key, size_t limit) {
    Access *access = call->executor->access;
    if (!call_may_expire(call) || !store_prepare_change(access, key->db, key->name, key->hash))
        return false;
    if (hash_expire(handle_of(key), call->now_ms, limit, record_expiry, &(Expiry){call, key}))
        key_changed_aside(call, key, NOTIFY_HASH, "hexpired");
    return true;
}

static NOINLINE void expire_named(Call *call, Key *key, Fields fields) {
    bool removed = false;
    for (size_t i = 0; i < fields.count; i++) {
        HashSlot slot;
        hash_find(handle_of(key), arg(call, field_index(fields, i)), &slot);
        if (!hash_field_is_expired(&slot.field, call->now_ms)) continue;
        record_expiry(&(Expiry){call, key}, &slot.field);
        hash_remove(handle_of(key), &slot);
        removed = true;
    }
    if (removed) key_changed_aside(call, key, NOTIFY_HASH, "hexpired");
}

bool hash_expire_batch(Call *call, Key *key) {
    return !has_due_fields(call, key) || expire_due(call, key, EXPIRED_AT_ONCE);
}

bool arg_hash_key(Call *call, Key **key) {
    *key = arg_key(call, 1);
    hash_expire_batch(call, *key);
    return key_allows(call, *key, TYPE_HASH);
}

bool arg_hash(Call *call, Hash *hash) {
    Key *key;
    if (!arg_hash_key(call, &key)) return false;
    *hash = hash_of(key->value);
    return true;
}

static void copy_unexpired(const Call *call, Hash hash, Hash *copy) {
    Entry field;
    for (TableWalk walk = table_walk(&hash.table); table_next(&walk, &field);)
        if (!hash_field_is_expired(&field, call->now_ms))
            hash_set(copy, field.key, value_bytes(field.value, &(Digits){}), NEVER);
}

bool arg_unexpired_hash(Call *call, Hash *hash, Hash *copy) {
    Key *key;
    if (!arg_hash_key(call, &key)) return false;
    if (has_due_fields(call, key) && call_is_heavy_value(call, key->value)) return false;
    bool is_copied = has_due_fields(call, key) && !expire_due(call, key, SIZE_MAX);
    if (is_copied) copy_unexpired(call, hash_of(key->value), copy);
    *hash = is_copied ? *copy : hash_of(key->value);
    return true;
}

Hash *hash_for_writing(Call *call, Key *key, Fields fields) {
    if (has_due_fields(call, key)) expire_named(call, key, fields);
    if (!key_exists(key)) key_update(call, key, hash_value((Hash){}));
    return handle_of(key);
}
