// Union, intersection and difference of sorted sets, and of sets, whose members all score 1.
//
// Threads: These only read their inputs.
#pragma once
#include "base/vector.h"
#include "types/zset.h"

typedef struct ZInput {
    Value value; // A sorted set, a set, or none for an empty one.
    double weight;
    size_t position; // Among the inputs as they were given.
} ZInput;

// How a member's weighted scores combine. Counting adds up the weights alone.
typedef enum { AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX, AGGREGATE_COUNT } Aggregate;

// Scored members in order. They may borrow from the inputs. A zeroed one is empty.
typedef struct ZResult {
    VECTOR(Scored) members;
    // Storage for the members that cannot be borrowed.
    Table totals;
    Digits *numbers; // One for each member of a set, all made at once so that none moves.
} ZResult;

void zresult_free(ZResult *result);

// There is at least one input. All but the difference reorder them.
ZResult zset_union(ZInput *inputs, size_t count, Aggregate aggregate);
ZResult zset_intersection(ZInput *inputs, size_t count, Aggregate aggregate);
ZResult zset_difference(const ZInput *inputs, size_t count);
size_t zset_intersection_count(ZInput *inputs, size_t count, size_t limit);

void scored_sort(Scored *items, size_t count);
