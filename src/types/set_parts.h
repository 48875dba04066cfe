// The inside of a Set, shared by the files that implement set.h and set_algebra.h, and by RDB.
//
// A set has an IntSet, a Table, or both, and the low bits of its root say which. It has both when
// a large set of integers gets some other member, which thus costs no pause and no compression.
//
// Invariants: 1. While a set has an IntSet, every integer member is there. Otherwise every member
//                is a key of its Table.
#pragma once
#include "types/set.h"

typedef struct SetParts {
    IntSet integers;
    Table texts;
} SetParts;

// A Table's root uses the lowest bit itself.
enum { SET_ROOT_INTEGERS = 2, SET_ROOT_BOTH = 4 };

// What the root points at if it has this flag, and otherwise null.
static inline void *set_root_if(const Set *set, uintptr_t flag) {
    uintptr_t root = (uintptr_t)set->root;
    return root & flag ? (void *)(root & ~flag) : nullptr;
}

static inline SetParts set_parts(const Set *set) {
    void *integers = set_root_if(set, SET_ROOT_INTEGERS);
    if (integers) return (SetParts){.integers = {integers}};
    const SetParts *both = set_root_if(set, SET_ROOT_BOTH);
    return both ? *both : (SetParts){.texts = {set->root}};
}

// Whether the place for `member` is among the set's present integers, and if so as which.
static inline bool set_parts_holds_as_integer(const SetParts *parts, Slice member,
                                              int64_t *integer) {
    return !int_set_is_empty(&parts->integers) && slice_to_int64(member, integer);
}

static inline bool set_parts_has_text(const SetParts *parts, Slice member, uint64_t hash) {
    Spot spot;
    Entry entry;
    return table_find(&parts->texts, member, hash, &spot, &entry);
}
