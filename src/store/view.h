// Some keys of one database as they were at one instant, for a thread that takes no locks. Short
// strings are copied and all other values pinned, so making a view costs little whatever they hold.
//
// Threads: One at a time. Adding and comparing need the key's partition.
#pragma once
#include "store/keyspace.h"

typedef struct View {
    Store *store; // Null once the view is closed.
    uint32_t db;
    Database *database; // Shared, so that flushing it frees no pinned value.
    Table keys;         // Those that exist.
    VECTOR(uint64_t) names;
    bool reserves; // The names have MARK_RESERVED besides MARK_READ.
} View;

View view_open(Store *store, uint32_t db, bool reserves);
void view_close(View *view); // Does nothing to a closed one.

void view_add(View *view, const Key *key);
bool view_agrees(const View *view, const Key *key); // Whether the key is as it was when added.

// A private store that has the view's keys and no others. Their values stay the view's, so it is
// only for reading.
Store *view_store_new(const View *view);
void view_store_free(const View *view, Store *store);
