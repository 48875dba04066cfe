#include "store/fill.h"

#include "base/check.h"
#include "store/due.h"

static void count_in(Tally *tally, const LooseEntry *loose) {
    tally->keys++;
    if (loose->due_ms == NEVER) return;
    Entry entry;
    entry_unpack(loose->packed, loose->size - TABLE_STAMP_SIZE, &entry);
    tally->with_due_parts += entry.value.is_marked;
    if (entry.deadline_ms == NEVER) return;
    tally->expiring++;
    tally->deadline_sum_ms += entry.deadline_ms;
}

bool store_fill_table(Access *access, uint32_t db, const LooseEntry *entries, size_t count,
                      Slice *repeated) {
    ASSERT(access_is_exclusive(access));
    Store *store = access->store;
    Table *table = store_table(store, db, entries->hash);
    database_note_use(store_database(store, db), store_partition_of(store, entries->hash));
    if (!table_build(table, (TableShape){.stamped = true}, entries, count, repeated)) return false;
    due_lower(store, store_partition_of(store, entries->hash), table_due_ms(table));
    for (size_t i = 0; i < count; i++) count_in(&access->tallies[db], &entries[i]);
    return true;
}
