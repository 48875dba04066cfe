#include "commands/plan.h"

// More would push the first out of the cache before they are used.
enum { PREFETCHED_KEYS_MAX = 256 };

static void plan_keys(KeyRefs *keys, const Step *step, const Store *store) {
    command_find_keys(step->command, step->args, step->arg_count, keys);
    for (size_t i = step->first_key, end = keys->count; i < end; i++) {
        uint64_t hash = keys->items[i].hash = keyhash(step->args[keys->items[i].index]);
        __builtin_prefetch(&store->partitions[store_partition_of(store, hash)], 1);
    }
}

FLATTEN void plan_make(Plan *plan, Executor *executor, const RequestBatch *batch) {
    const Store *store = executor->engine->store;
    const CommandTable *commands = executor->engine->commands;
    KeyRefs *keys = plan->keys = &executor->planned_keys;
    vector_clear(keys);
    plan->count = batch->count;
    for (size_t i = 0; i < batch->count; i++) {
        Step *step = &plan->steps[i];
        size_t arg_count = step->arg_count = batch->requests[i].arg_count;
        step->args = arg_count ? request_args(batch, i) : NULL;
        step->command = arg_count ? command_lookup(commands, step->args, arg_count) : NULL;
        step->flags = step->command ? command_flags_for(step->command, step->args, arg_count) : 0;
        step->first_key = keys->count;
        if (LIKELY(step->command && command_accepts(step->command, arg_count)))
            plan_keys(keys, step, store);
        step->end_key = keys->count;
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
    Lookup lookups[PREFETCHED_KEYS_MAX];
    for (size_t i = 0; i < count; i++) {
        lookups[i].table = store_table(store, db, keys[i].hash);
        lookups[i].hash = keys[i].hash;
        table_prefetch(lookups[i].table, keys[i].hash, PREFETCH_ROOT);
    }
    table_prefetch_all(lookups, count);
    prefetch_objects(plan, first, end, store, db);
}
