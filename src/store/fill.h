// Fills a table of the keyspace in one go, for loading. No guard or interest hears of it.
//
// Threads: Under the exclusive gate.
#pragma once
#include "store/access.h"

// As table_build, for stamped keys of one partition, which has none in that database.
[[nodiscard]] bool store_fill_table(Access *access, uint32_t db, const LooseEntry *entries,
                                    size_t count, Slice *repeated);
