// The set of strings behind the S* commands. Members that are canonical integers are compressed,
// unless they share a small set with other strings; set_parts.h has the forms.
//
// A zeroed Set is empty.
//
// Ownership:  A Set copies what it is given. What it hands out is borrowed until its next change.
// Threads:    No locking inside. The caller holds the lock of the key that owns it.
// Invariants: 1. A set that has only had integers is walked in ascending order.
//             2. Any other adds new members at the end until it outgrows SET_ORDERED_MAX.
#pragma once
#include "containers/int_set.h"
#include "types/type.h"

constexpr int SET_ORDERED_MAX = 128;

typedef struct Set {
    void *root;
} Set;

extern const ValueType set_type;

static inline Set set_of(Value value) { return (Set){value.root}; }
static inline Value set_value(Set set) { return value_object(TYPE_SET, set.root); }

Set set_from_integers(IntSet integers); // Takes them over.
void set_free(Set *set);                // Leaves it empty.
void set_check(const Set *set);         // Asserts the invariants; O(n).

size_t set_count(const Set *set);
bool set_contains(const Set *set, Slice member);
bool set_add(Set *set, Slice member);    // True if it is new.
bool set_remove(Set *set, Slice member); // True if it was there. `member` may be borrowed from it.

// For saving a set and bringing it back as it was. A small set that has had other members than
// integers is a list in the order of arrival. set_append rebuilds one, starting from the empty set.
bool set_is_list(const Set *set);
bool set_append(Set *set, Slice member); // True if it is new.

// Walks a set that does not change meanwhile. A walk stays where it is, and a member that it gives
// lasts until the next step:
//
//   SetWalk walk;
//   for (set_walk(&walk, set); set_next(&walk, &member);) ...
typedef struct SetWalk {
    IntSetWalk integers;
    Table texts;
    TableWalk text_walk;
    Digits digits;
} SetWalk;

void set_walk(SetWalk *walk, const Set *set);
bool set_next(SetWalk *walk, Slice *member);

// Each member is equally likely. The set must not be empty. The result may point into `digits`.
Slice set_random(const Set *set, Rng *rng, Digits *digits);

typedef void SetVisit(void *context, Slice member); // The member lasts for the call.

// Visits a fair choice of `count` distinct members, or all if there are fewer.
void set_sample(const Set *set, Rng *rng, size_t count, SetVisit *visit, void *context);

// Visits about `count` members, or the whole of a small set, and returns the next cursor. Cursors
// start and end at 0. A member that is there all along is met, however the set changes in between.
uint64_t set_scan(const Set *set, uint64_t cursor, size_t count, SetVisit *visit, void *context);
