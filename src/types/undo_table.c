#include "types/undo_table.h"

// A step's numbers are the entry's position, or one of these, its deadline and `is_relative`. Its
// texts are the key and the value.
enum { ABSENT = -1, UNORDERED = -2 };

// Entries change places when the blocks of a table split or merge, and no step would put them back.
static bool may_lose_order(const Table *table, TableShape shape, bool is_new, EntryChange change) {
    if (table_bucket_count(table) <= 1) return is_new && table_count(table) >= shape.ordered_max;
    return (is_new || change == ENTRY_REMOVED) && table_count(table) <= shape.ordered_max;
}

void undo_table_record(Undo *undo, const Table *table, TableShape shape, Slice key,
                       EntryChange change, UndoApply *apply) {
    if (!undo) return;
    Spot spot;
    Entry entry;
    bool exists = table_find(table, key, keyhash(key), &spot, &entry);
    if (!exists && change == ENTRY_REMOVED) return;
    if (may_lose_order(table, shape, !exists, change)) {
        undo_copy(undo);
    } else if (exists) {
        int64_t position = table_bucket_count(table) > 1 ? UNORDERED : (int64_t)spot.index;
        undo_record(undo, (UndoStep){apply,
                                     {position, entry.deadline_ms, entry.is_relative},
                                     {key, value_bytes(entry.value, &(Digits){})}});
    } else {
        undo_record(undo, (UndoStep){apply, {ABSENT}, {key}});
    }
}

void undo_table_apply(Table *table, TableShape shape, const UndoStep *step) {
    Slice key = step->texts[0];
    int64_t position = step->numbers[0];
    uint64_t hash = keyhash(key);
    Spot spot;
    Entry now;
    bool exists = table_find(table, key, hash, &spot, &now);
    if (position != ABSENT) {
        Entry before = {key, value_string(step->texts[1]), step->numbers[1], step->numbers[2]};
        if (exists) table_update(table, &spot, &before);
        else table_insert(table, shape, hash, &before, 0);
        if (!exists && position != UNORDERED) table_move_newest(table, (size_t)position);
    } else if (exists) {
        table_remove(table, &spot);
    }
    if (exists) value_string_free(now.value);
}
