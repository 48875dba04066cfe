// The sorted set behind the Z* and GEO* commands: members in order of score, then of bytes.
//
// A ZSet is one word, and a zeroed one is empty. A small one is a single block; a larger one is a
// counted B+tree.
//
// Ownership:  A ZSet copies members. A Scored or a cursor that it hands out lasts until that ZSet
//             next changes. A member passed in must not borrow from it.
// Threads:    No locking inside. Functions that take a const ZSet may run side by side.
// Invariants: 1. Each member appears once. No score is NaN or minus zero.
//             2. An empty ZSet holds no memory: its root is null.
#pragma once
#include "containers/btree.h"
#include "types/type.h"

typedef struct ZSet {
    void *root;
} ZSet;

extern const ValueType zset_type;

ZSet zset_from_sorted(const Scored *items, size_t count); // They are distinct and in order.
ZSet zset_copy(const ZSet *zset);
void zset_free(ZSet *zset); // Leaves it empty.
size_t zset_count(const ZSet *zset);
bool zset_suits_listpack(const ZSet *zset); // Whether Redis would keep it in one.
void zset_check(const ZSet *zset);          // Asserts the invariants; O(n).

// A cursor is a gap between members. Each of these gives the one before what it looks for.
ScoredCursor zset_at(const ZSet *zset, size_t rank); // From 0 to the count.
ScoredCursor zset_seek(const ZSet *zset, const Bound *bound);
void zset_prefetch_bound(const ZSet *zset, const Bound *bound); // For one of several seeks.
size_t zset_rank(const ScoredCursor *cursor);                   // How many members precede it.

// These two step over one member, and return false at the edge of the set.
ALWAYS_INLINE bool zset_next(ScoredCursor *cursor, Scored *item) {
    while (!scored_block_next(cursor, item))
        if (!cursor->leaf || !btree_enter_next(cursor)) return false;
    return true;
}

ALWAYS_INLINE bool zset_previous(ScoredCursor *cursor, Scored *item) {
    while (!scored_block_previous(cursor, item))
        if (!cursor->leaf || !btree_enter_previous(cursor)) return false;
    return true;
}

// What a search for a member learned. It spares the change that follows a second search.
typedef struct ZSetLookup {
    Slice member;
    uint64_t hash;
    bool found;
    double score;        // If found.
    ScoredCursor cursor; // If found: the gap before the member.
} ZSetLookup;

bool zset_find(const ZSet *zset, Slice member, ZSetLookup *lookup); // Returns `found`.
bool zset_score(const ZSet *zset, Slice member, double *score);     // False if absent.

void zset_put(ZSet *zset, const ZSetLookup *lookup, double score); // Adds or rescores the member.
bool zset_set(ZSet *zset, Slice member, double score);             // True if the member is new.
bool zset_delete(ZSet *zset, Slice member);                        // True if it was there.
void zset_remove(ZSet *zset, const ScoredCursor *cursor, size_t count); // Those after the cursor.

// Visits a few members, or all of a small set in order, with table_scan's cursor and guarantee.
void zset_scan(const ZSet *zset, uint32_t *cursor, ScoredVisitor *visit, void *context);
