#include "server/key_batch.h"

#include "store/usage.h"

void key_batch_add(KeyBatch *batch, uint32_t db, const Entry *entry) {
    batch->keys[batch->count++] = (LoadedKey){*entry, batch->bytes.size, keyhash(entry->key), db};
    buffer_append(&batch->bytes, entry->key);
    if (entry->value.form == VALUE_PACKED)
        buffer_append(&batch->bytes, (Slice){entry->value.data, entry->value.size});
}

static void prefetch(const KeyBatch *batch, Store *store) {
    for (PrefetchStage stage = PREFETCH_ROOT; stage <= PREFETCH_BLOCK; stage++)
        for (const LoadedKey *key = batch->keys; key < batch->keys + batch->count; key++)
            table_prefetch(store_table(store, key->db, key->hash), key->hash, stage);
}

bool key_batch_store(KeyBatch *batch, Executor *executor, Slice *repeated) {
    Access *access = executor->access;
    bool takes_gate = !access_is_exclusive(access), are_new = true;
    if (takes_gate) executor_enter_exclusive(executor);
    prefetch(batch, access->store);
    for (const LoadedKey *loaded = batch->keys; loaded < batch->keys + batch->count; loaded++) {
        char *bytes = batch->bytes.data + loaded->offset;
        Key key = {.name = {bytes, loaded->entry.key.size}, .hash = loaded->hash, .db = loaded->db};
        Value value = loaded->entry.value;
        if (value.form == VALUE_PACKED) value.data = bytes + key.name.size;
        store_find(access, &key);
        if (key_exists(&key)) {
            value_free(value);
            *repeated = key.name;
            are_new = false;
            continue;
        }
        store_exchange(&key, value);
        key.deadline_ms = loaded->entry.deadline_ms;
        key.first_stamp = usage_stamp_at(executor->now_ms);
        store_commit(access, &key);
    }
    if (takes_gate) executor_leave(executor);
    batch->count = batch->bytes.size = 0;
    return are_new;
}

void key_batch_free(KeyBatch *batch) { buffer_free(&batch->bytes); }
