// Gathers the first entries of a new table and packs them into its one block at the end. Inserting
// them one by one would move the block's contents each time.
//
// Ownership:  A draft copies what it is given, and takes nothing that lies on the heap.
#pragma once
#include "containers/block.h"
#include "containers/table.h"

constexpr int TABLE_DRAFT_MAX = 512; // The table's shape must keep so many in order, unstamped.

typedef struct TableDraft {
    size_t count, size;
    // The items with one tag form a chain, from the latest back. 0 ends it, and i + 1 is item i.
    uint16_t latest[UINT8_MAX + 1], earlier[TABLE_DRAFT_MAX];
    BlockItem items[TABLE_DRAFT_MAX];
    uint8_t bytes[32 << 10];
} TableDraft;

void table_draft_begin(TableDraft *draft);

// Refuses a key that it has, a long key or value, and anything once it is full.
[[nodiscard]] bool table_draft_add(TableDraft *draft, Slice key, Slice value);

Table table_draft_end(const TableDraft *draft);
