// Intersection, difference and union of one or more sets, any of which may be empty or repeated.
// None takes time beyond a logarithmic factor of the total size of its inputs.
#pragma once
#include "base/vector.h"
#include "types/set.h"

// Distinct members of other sets: ascending integers, and texts that are borrowed.
typedef struct SetSelection {
    VECTOR(int64_t) integers;
    VECTOR(Slice) texts;
} SetSelection;

static inline size_t set_selection_count(const SetSelection *selection) {
    return selection->integers.count + selection->texts.count;
}

Set set_from_selection(const SetSelection *selection);
void set_selection_free(SetSelection *selection);

bool set_has_texts(const Set *set); // Without any, the algebra works on compressed integers.

// Reorders `sets`. May stop once it has `enough` members.
SetSelection set_intersection(Set *sets, size_t count, size_t enough);
SetSelection set_difference(const Set *sets, size_t count); // What is in the first alone.
Set set_union(const Set *sets, size_t count);

// Lists the union of a few sets of strings, which is quicker than building it. False for others.
bool set_union_listing(const Set *sets, size_t count, SetSelection *listing);
