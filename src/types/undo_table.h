// The undo steps that hashes and sets share: an entry of a table goes back to what it was, and in a
// small table to where it was. The values are strings.
#pragma once
#include "types/undo.h"

typedef enum { ENTRY_STORED, ENTRY_REMOVED } EntryChange;

// Comes before a change to the entry with this key, which may be absent. `apply` has to find the
// table in its value, and call undo_table_apply.
void undo_table_record(Undo *undo, const Table *table, TableShape shape, Slice key,
                       EntryChange change, UndoApply *apply);
void undo_table_apply(Table *table, TableShape shape, const UndoStep *step);
