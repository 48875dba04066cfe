// Changing the order of a table that still keeps insertion order.
#pragma once
#include "containers/table.h"

// Moves the last entry to `position`. The table has one bucket.
void table_move_newest(Table *table, size_t position);
