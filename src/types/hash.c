#include "types/hash.h"

#include "base/setting.h"
#include "containers/draw.h"
#include "types/undo_table.h"

SETTING(
    listpack_entries, .name = "hash-max-listpack-entries", .alias = "hash-max-ziplist-entries",
    .kind = SETTING_INTEGER, .initial = "512", .max = INT64_MAX,
    .summary = "OBJECT ENCODING calls a hash with more fields a hashtable. Storage is the same.");
SETTING(listpack_value, .name = "hash-max-listpack-value", .alias = "hash-max-ziplist-value",
        .kind = SETTING_BYTES, .initial = "64", .max = INT64_MAX,
        .summary = "The same for a hash with a longer field or value.");

static const TableShape shape = {.ordered_max = HASH_ORDERED_MAX};

static void undo_field(Value *value, const UndoStep *step) {
    undo_table_apply((Table *)&value->root, shape, step);
}

// A hash that has due times is saved and named as one with deadlines.
static void undo_first_deadline(Value *value, const UndoStep *) {
    Table *table = (Table *)&value->root;
    while (table_due_ms(table) != NEVER) {
        TableWalk walk = table_walk_due(table);
        table_set_due(table, &walk, NEVER);
    }
}

static NOINLINE void record_field(Hash *hash, Slice name, int64_t deadline_ms, EntryChange change) {
    Undo *undo = undo_of(hash);
    if (deadline_ms != NEVER && hash_due_ms(hash) == NEVER)
        undo_record(undo, (UndoStep){.apply = undo_first_deadline});
    undo_table_record(undo, &hash->table, shape, name, change, undo_field);
}

void hash_free(Hash *hash) { table_free(&hash->table, value_string_free); }

bool hash_get(const Hash *hash, Slice name, int64_t now_ms, Entry *field) {
    Spot spot;
    return table_find(&hash->table, name, keyhash(name), &spot, field) &&
           !hash_field_is_expired(field, now_ms);
}

void hash_find(const Hash *hash, Slice name, HashSlot *slot) {
    slot->name_hash = keyhash(name);
    slot->exists = table_find(&hash->table, name, slot->name_hash, &slot->spot, &slot->field);
    if (!slot->exists) slot->field = (Entry){name, value_none(), NEVER, false};
}

void hash_store(Hash *hash, HashSlot *slot, Value string) {
    if (undo_is_on()) record_field(hash, slot->field.key, slot->field.deadline_ms, ENTRY_STORED);
    Entry field = slot->field;
    field.value = string;
    if (slot->exists) table_update(&hash->table, &slot->spot, &field);
    else table_insert(&hash->table, shape, slot->name_hash, &field, 0);
    value_string_free(slot->field.value);
}

bool hash_set(Hash *hash, Slice name, Slice value, int64_t deadline_ms) {
    HashSlot slot;
    hash_find(hash, name, &slot);
    slot.field.deadline_ms = deadline_ms;
    slot.field.is_relative = false;
    hash_store(hash, &slot, value_string(value));
    return !slot.exists;
}

void hash_set_deadline(Hash *hash, HashSlot *slot, int64_t deadline_ms, bool is_relative) {
    if (undo_is_on()) record_field(hash, slot->field.key, deadline_ms, ENTRY_STORED);
    slot->field.deadline_ms = deadline_ms;
    slot->field.is_relative = is_relative;
    table_update(&hash->table, &slot->spot, &slot->field);
}

void hash_remove(Hash *hash, HashSlot *slot) {
    if (undo_is_on()) record_field(hash, slot->field.key, NEVER, ENTRY_REMOVED);
    table_remove(&hash->table, &slot->spot);
    value_string_free(slot->field.value);
}

void hash_sample(const Hash *hash, Rng *rng, size_t count, HashVisit *visit, void *context) {
    Draw draw = draw_new(rng, count, hash_count(hash));
    Entry field;
    if (draw_suits_walk(&draw)) {
        for (TableWalk walk = table_walk(&hash->table); draw.wanted && table_next(&walk, &field);)
            if (draw_takes_next(&draw)) visit(context, &field);
    }
    while (draw.wanted) {
        Spot spot;
        table_random(&hash->table, rng, &spot, &field);
        if (draw_takes_pick(&draw, (intptr_t)spot.packed)) visit(context, &field);
    }
    draw_free(&draw);
}

// Finds an expired field in the bucket that is due first, or else corrects that bucket's due time.
static bool find_expired(Hash *hash, int64_t now_ms, HashSlot *slot) {
    int64_t due_ms = NEVER;
    TableWalk walk = table_walk_due(&hash->table);
    while (table_next(&walk, &slot->field)) {
        slot->spot = walk.spot;
        if (hash_field_is_expired(&slot->field, now_ms)) return true;
        due_ms = MIN(due_ms, slot->field.deadline_ms);
    }
    table_set_due(&hash->table, &walk, due_ms);
    return false;
}

size_t hash_expire(Hash *hash, int64_t now_ms, size_t limit, HashVisit *visit, void *context) {
    size_t removed = 0;
    // A bucket that was due for nothing counts as work too, so that the limit bounds the time.
    for (size_t work = 0; work < limit && hash_due_ms(hash) < now_ms; work++) {
        HashSlot slot;
        if (!find_expired(hash, now_ms, &slot)) continue;
        visit(context, &slot.field);
        hash_remove(hash, &slot);
        removed++;
    }
    return removed;
}

// ---- The descriptor

static void free_value(Value value) {
    Hash hash = hash_of(value);
    hash_free(&hash);
}

static Value copy_value(Value value) {
    Hash hash = hash_of(value);
    return hash_value((Hash){table_copy(&hash.table, value_string_copy)});
}

static size_t count_value(Value value) {
    Hash hash = hash_of(value);
    return hash_count(&hash);
}

static size_t measure_value(Value value, size_t samples) {
    Hash hash = hash_of(value);
    return table_memory(&hash.table, samples, value_string_memory);
}

static const char *name_encoding(Value value) {
    Hash hash = hash_of(value);
    if (table_bucket_count(&hash.table) > 1 ||
        hash_count(&hash) > (size_t)setting_number(&listpack_entries))
        return "hashtable";
    Entry field;
    for (TableWalk walk = table_walk(&hash.table); table_next(&walk, &field);) {
        size_t longer = MAX(field.key.size, value_bytes(field.value, &(Digits){}).size);
        if (longer > (size_t)setting_number(&listpack_value)) return "hashtable";
    }
    return hash_due_ms(&hash) == NEVER ? "listpack" : "listpackex";
}

static int64_t find_due_ms(Value value) {
    Hash hash = hash_of(value);
    return hash_due_ms(&hash);
}

static void prefetch_field(Value value, uint64_t name_hash, PrefetchStage stage) {
    Hash hash = hash_of(value);
    table_prefetch(&hash.table, name_hash, stage);
}

static Table field_table(Value value) { return hash_of(value).table; }

const ValueType hash_type = {
    .name = "hash",
    .records_undo = true,
    .free = free_value,
    .copy = copy_value,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
    .due_ms = find_due_ms,
    .prefetch = prefetch_field,
    .table = field_table,
};
