// An ordered set of 64-bit integers, compressed at any size: from a bit a member where they are
// dense to eight bytes where they are random.
//
// As in Roaring, each stretch of members is either a bitmap or an array of short offsets (see
// int_leaf.h). Here the stretches follow the data instead of fixed boundaries, so scattered 64-bit
// IDs pack as well, and a counted B+tree finds them. Whatever concerns one member is O(log n).
//
// An IntSet is one word, and a zeroed one is empty. A small one is a single allocation.
//
// Threads:    No locking inside. Functions that take a const IntSet may run side by side.
// Invariants: 1. An empty set holds no memory: its root is null.
//             2. The root is aligned to 16 bytes, so an owner may keep flags in its low bits.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct IntSet {
    void *root;
} IntSet;

IntSet int_set_from_sorted(const int64_t *members, size_t count); // Strictly ascending; O(n).
IntSet int_set_copy(const IntSet *set);
void int_set_free(IntSet *set);           // Leaves it empty.
size_t int_set_memory(const IntSet *set); // Visits an allocation per few hundred members.
void int_set_check(const IntSet *set);    // Asserts the invariants; O(n).

size_t int_set_count(const IntSet *set); // O(1).
static inline bool int_set_is_empty(const IntSet *set) { return !set->root; }

bool int_set_contains(const IntSet *set, int64_t value);
bool int_set_add(IntSet *set, int64_t value);    // True if it is new.
bool int_set_remove(IntSet *set, int64_t value); // True if it was there.

size_t int_set_rank(const IntSet *set, int64_t value);  // How many members are less than `value`.
int64_t int_set_select(const IntSet *set, size_t rank); // `rank` is below the count.

// Writes the smallest members that are not less than `from`, and returns how many: `capacity`,
// unless they run out.
size_t int_set_read(const IntSet *set, int64_t from, int64_t *members, size_t capacity);

// Keeps, at the front, those of the ascending `values` whose membership is `wanted`, and returns
// how many. Much faster than asking about each: intersections and differences are made of this.
size_t int_set_filter(const IntSet *set, bool wanted, int64_t *values, size_t count);

constexpr size_t INT_SET_BATCH = 64;

// Walks, in ascending order, a set that does not change meanwhile.
typedef struct IntSetWalk {
    IntSet set;
    int64_t from;
    bool is_last_batch;
    uint32_t next, count;
    int64_t batch[INT_SET_BATCH];
} IntSetWalk;

void int_set_walk(IntSetWalk *walk, const IntSet *set, int64_t from);
bool int_set_refill(IntSetWalk *walk); // Moves to the next batch; false if there is none.

static inline bool int_set_next(IntSetWalk *walk, int64_t *member) {
    if (walk->next == walk->count && !int_set_refill(walk)) return false;
    *member = walk->batch[walk->next++];
    return true;
}

IntSet int_set_union(const IntSet *a, const IntSet *b); // A new set.
