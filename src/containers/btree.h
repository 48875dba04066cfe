// A counted B+tree of scored members with packed leaves. It finds a member by its bytes in O(1),
// and a rank or a bound in O(log n), and stores each member once.
//
// Ownership:  A tree copies members. A Scored or a cursor that it hands out lasts until the tree
//             next changes. A member passed in must not borrow from the tree.
// Threads:    No locking inside. Functions that take a const BTree may run side by side.
// Invariants: 1. Each member appears once; `hash` is always keyhash(member).
//             2. The tree is not empty.
//             3. The member index lists every member or, in a small tree, none.
#pragma once
#include "containers/scored_block.h"
#include "containers/table.h"

typedef struct BTree BTree;

BTree *btree_new(const Scored *items, size_t count); // They are distinct and in order.
BTree *btree_copy(const BTree *tree);
void btree_free(BTree *tree);
size_t btree_count(const BTree *tree);
size_t btree_memory(const BTree *tree, size_t samples); // Judged by about so many members.
void btree_check(const BTree *tree);                    // Asserts the invariants; O(n).

// Each of these gives the gap before what it looks for.
bool btree_find(const BTree *tree, Slice member, uint64_t hash, ScoredCursor *cursor);
ScoredCursor btree_seek(const BTree *tree, const Bound *bound);
ScoredCursor btree_at(const BTree *tree, size_t rank); // From 0 to the count.

void btree_prefetch(const BTree *tree, uint64_t hash, PrefetchStage stage); // For btree_find.
void btree_prefetch_bound(const BTree *tree, const Bound *bound);           // For btree_seek.
size_t btree_rank(const ScoredCursor *cursor); // How many members precede it.

// Take a cursor to the near edge of the neighbouring leaf. False if there is none.
bool btree_enter_next(ScoredCursor *cursor);
bool btree_enter_previous(ScoredCursor *cursor);

void btree_insert(BTree *tree, const Scored *item, uint64_t hash); // The member must be absent.

// `cursor` is what btree_find gave for the member.
void btree_rescore(BTree *tree, const ScoredCursor *cursor, uint64_t hash, double score);

// Removes the `count` members after the cursor, which are fewer than all.
void btree_remove(BTree *tree, const ScoredCursor *cursor, size_t count);

// Visits a few members, or all of a small tree, with the cursor and guarantee of table_scan.
void btree_scan(const BTree *tree, uint32_t *cursor, ScoredVisitor *visit, void *context);
