// A Table used as a plain map from names to pointers, for the server's own bookkeeping.
// The names are copied; what the pointers point at stays the caller's.
#pragma once
#include "containers/table.h"

void *name_map_get(const Table *map, Slice name);         // Null if absent.
void name_map_put(Table *map, Slice name, void *pointer); // Adds or replaces; not null.
void *name_map_remove(Table *map, Slice name);            // What was there, or null.
