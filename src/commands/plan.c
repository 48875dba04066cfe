#include "commands/plan.h"

// More would push the first out of the cache before they are used.
enum { PREFETCHED_KEYS_MAX = 256 };

void plan_make(Plan *plan, Executor *executor, const RequestBatch *batch) {
    const Store *store = executor->engine->store;
    KeyRefs *keys = plan->keys = &executor->planned_keys;
    vector_clear(keys);
    plan->count = batch->count;
    for (size_t i = 0; i < batch->count; i++) {
        Step step = {.arg_count = batch->requests[i].arg_count, .first_key = keys->count};
        if (LIKELY(step.arg_count > 0)) {
            step.args = request_args(batch, i);
            step.command = command_lookup(executor->engine->commands, step.args, step.arg_count);
        }
        if (LIKELY(step.command)) {
            step.flags = command_flags_for(step.command, step.args, step.arg_count);
            if (command_accepts(step.command, step.arg_count))
                command_find_keys(step.command, step.args, step.arg_count, keys);
        }
        step.end_key = keys->count;
        for (size_t k = step.first_key; k < step.end_key; k++) {
            KeyRef *key = &keys->items[k];
            key->hash = keyhash(step.args[key->index]);
            __builtin_prefetch(&store->partitions[store_partition_of(store, key->hash)], 1);
        }
        plan->steps[i] = step;
    }
}

typedef struct Inside {
    Value value;
    uint64_t member_hash;
} Inside;

// Strings are mostly inside their entries, where looking them up twice would cost more than it won.
static bool opens_an_object(const Step *step) {
    return step->first_key < step->end_key && !(step->command->acl & (ACL_STRING | ACL_KEYSPACE));
}

static void prefetch_objects(const Plan *plan, size_t first, size_t end, Store *store,
                             uint32_t db) {
    Inside insides[BATCH_REQUESTS_MAX];
    size_t count = 0;
    for (const Step *step = &plan->steps[first]; step < &plan->steps[end]; step++) {
        if (!opens_an_object(step)) continue;
        const KeyRef *key = &plan->keys->items[step->first_key];
        Spot spot;
        Entry entry;
        if (!table_find(store_table(store, db, key->hash), step->args[key->index], key->hash, &spot,
                        &entry) ||
            entry.value.form < VALUE_HEAP)
            continue;
        __builtin_prefetch(entry.value.root);
        __builtin_prefetch(entry.value.data + CACHE_LINE);
        size_t member = step->command->member;
        if (member && member < step->arg_count && value_type(entry.value)->prefetch)
            insides[count++] = (Inside){entry.value, keyhash(step->args[member])};
    }
    for (PrefetchStage stage = PREFETCH_BUCKET; stage <= PREFETCH_ENTRY; stage++)
        for (const Inside *inside = insides; inside < insides + count; inside++)
            value_type(inside->value)->prefetch(inside->value, inside->member_hash, stage);
}

void plan_prefetch(const Plan *plan, size_t first, size_t end, Store *store, uint32_t db) {
    size_t first_key = plan->steps[first].first_key;
    size_t count = MIN(plan->steps[end - 1].end_key - first_key, PREFETCHED_KEYS_MAX);
    if (count < 2) return;
    const KeyRef *keys = plan->keys->items + first_key;
    const Table *tables[PREFETCHED_KEYS_MAX];
    for (size_t i = 0; i < count; i++) {
        tables[i] = store_table(store, db, keys[i].hash);
        table_prefetch(tables[i], keys[i].hash, PREFETCH_ROOT);
    }
    for (size_t i = 0; i < count; i++) table_prefetch(tables[i], keys[i].hash, PREFETCH_BUCKET);
    for (size_t i = 0; i < count; i++) table_prefetch(tables[i], keys[i].hash, PREFETCH_BLOCK);
    for (size_t i = 0; i < count; i++) table_prefetch(tables[i], keys[i].hash, PREFETCH_ENTRY);
    prefetch_objects(plan, first, end, store, db);
}
