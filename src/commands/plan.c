#include "commands/plan.h"

// Each pass is a loop small enough to keep its state in registers.

static NOINLINE FLATTEN void find_commands(Plan *plan, const CommandTable *commands,
                                           const RequestBatch *batch) {
    const Request *request = batch->requests;
    for (Step *step = plan->steps, *end = step + batch->count; step < end; step++, request++) {
        step->args = batch->args.items + request->first_arg;
        step->arg_count = request->arg_count;
        step->command =
            step->arg_count ? command_lookup(commands, step->args, step->arg_count) : nullptr;
    }
}

static NOINLINE FLATTEN void find_keys(Plan *plan, KeyRefs *keys) {
    for (Step *step = plan->steps, *end = step + plan->count; step < end; step++) {
        const Command *command = step->command;
        step->first_key = keys->count;
        step->flags = command ? command_flags_for(command, step->args, step->arg_count) : 0;
        if (LIKELY(command && command_accepts(command, step->arg_count)))
            command_find_keys(command, step->args, step->arg_count, keys);
        step->end_key = keys->count;
    }
}

static NOINLINE FLATTEN void hash_keys(const Plan *plan, const Store *store) {
    KeyRef *keys = plan->keys->items, *key = keys;
    for (const Step *step = plan->steps, *end = step + plan->count; step < end; step++) {
        for (; key < keys + step->end_key; key++) {
            key->hash = keyhash(step->args[key->index]);
            __builtin_prefetch(&store->partitions[store_partition_of(store, key->hash)], 1);
        }
    }
}

void plan_make(Plan *plan, Executor *executor, const RequestBatch *batch) {
    plan->count = batch->count;
    plan->keys = &executor->planned_keys;
    vector_clear(plan->keys);
    vector_reserve(plan->keys, 1);
    find_commands(plan, executor->engine->commands, batch);
    find_keys(plan, plan->keys);
    hash_keys(plan, executor->engine->store);
}

// A value outside its entry, and the member in it that a step will look for.
typedef struct Inside {
    Value value;
    uint64_t member_hash;
} Inside;

// A guess may be at another key's entry, which at worst wastes a prefetch.
ALWAYS_INLINE bool guess_outside_value(const Guess *guess, Entry *entry) {
    const Spot *spot = &guess->spot;
    if (!spot->packed || *spot->packed >> ENTRY_FORM_SHIFT < VALUE_HEAP) return false;
    entry_unpack(spot->packed, spot->size, entry);
    return true;
}

// Returns whether there were any.
static bool prefetch_outside_values(const Guesses *guesses) {
    bool any = false;
    for (const Guess *guess = guesses->items; guess < guesses->items + guesses->count; guess++) {
        Entry entry;
        if (!guess_outside_value(guess, &entry)) continue;
        __builtin_prefetch(entry.value.data);
        __builtin_prefetch(entry.value.data + CACHE_LINE);
        any = true;
    }
    return any;
}

static void prefetch_members(const Step *first, const Step *end, const Guesses *guesses) {
    Inside insides[BATCH_REQUESTS_MAX];
    size_t count = 0;
    for (const Step *step = first; step < end; step++) {
        size_t index = step->first_key - first->first_key;
        if (step->first_key == step->end_key || index >= guesses->count) continue;
        size_t member = step->command->member;
        Entry entry;
        if (member && member < step->arg_count &&
            guess_outside_value(&guesses->items[index], &entry) &&
            value_type(entry.value)->prefetch)
            insides[count++] = (Inside){entry.value, keyhash(step->args[member])};
    }
    for (PrefetchStage stage = PREFETCH_BUCKET; stage <= PREFETCH_ENTRY; stage++)
        for (const Inside *inside = insides; inside < insides + count; inside++)
            value_type(inside->value)->prefetch(inside->value, inside->member_hash, stage);
}

void plan_prefetch(const Plan *plan, size_t first, size_t end, Executor *executor, uint32_t db) {
    Guesses *guesses = &executor->guesses;
    size_t first_key = plan->steps[first].first_key;
    size_t count = MIN(plan->steps[end - 1].end_key - first_key, COUNT_OF(guesses->items));
    if (count == 0) return;
    Store *store = executor->engine->store;
    const Table *tables = store_database(store, db)->tables;
    KeyRef *keys = plan->keys->items + first_key;
    for (size_t i = 0; i < count; i++) {
        Guess *guess = &guesses->items[i];
        guess->hash = keys[i].hash;
        guess->table = &tables[store_partition_of(store, guess->hash)];
        guess->intent = keys[i].flags & KEY_RO   ? INTENT_READ
                        : keys[i].flags & KEY_RM ? INTENT_REMOVE
                                                 : INTENT_WRITE;
        keys[i].guess = (uint8_t)i;
        table_prefetch(guess->table, guess->hash, PREFETCH_ROOT);
    }
    guess_all(guesses->items, count);
    guesses->moves = executor->access->moves;
    guesses->db = db;
    guesses->count = count;
    if (prefetch_outside_values(guesses))
        prefetch_members(&plan->steps[first], &plan->steps[end], guesses);
}
