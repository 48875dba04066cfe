// The names that weigh the most in a stream of any length, by each of two measures, in bounded
// memory. When it is full it forgets the names that are light by both, so a weight can fall short
// by what its name gathered before it was last forgotten. A zeroed one is empty.
//
// Threads: No locking inside.
#pragma once
#include "base/vector.h"
#include "containers/table.h"

constexpr size_t TOP_MEASURES = 2;
constexpr size_t TOP_NAMES_KEPT = 128; // The heaviest by each measure, never forgotten.
constexpr size_t TOP_NAMES_MAX = 4 * TOP_NAMES_KEPT;

typedef struct TopName {
    int64_t weights[TOP_MEASURES];
    Slice name;
} TopName;

typedef VECTOR(TopName *) TopNameList;

typedef struct TopNames {
    Table by_name;
    TopNameList all; // In no order.
} TopNames;

void top_names_free(TopNames *top); // Leaves it empty.
void top_names_add(TopNames *top, Slice name, const int64_t weights[TOP_MEASURES]);

void top_names_sort(TopName **names, size_t count, size_t measure); // The heaviest first.
