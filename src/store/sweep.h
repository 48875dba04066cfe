// A slow walk over every key, for upkeep that no command can see. It either ages the keys' stamps
// (usage.h) or moves blocks and values off sparsely used pages. Each block and value has one
// owner, so a move is a copy under its partition's lock.
//
// Threads: Outside the gate. To compact, the thread has called heap_become_mover.
#pragma once
#include "store/keyspace.h"

// A key whose value is too large to compact in one step.
typedef struct LargeKey {
    Slice name; // Owned.
    uint32_t db, cursor;
} LargeKey;

// Zeroed but for `compacts`, it is at the start.
typedef struct Sweep {
    bool compacts;
    uint32_t partition, db;
    uint32_t cursor; // As table_scan's, so it misses no key however the table changes meanwhile.
    VECTOR(LargeKey) large; // Of that partition; they come before the walk goes on.
} Sweep;

// Does some tens of microseconds of work. Returns false once the walk is over.
bool sweep_step(Sweep *sweep, Access *access);
void sweep_free(Sweep *sweep);
