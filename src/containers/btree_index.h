// A BTree's member index, which tells in what leaf a member is without storing it a second time.
//
// It is a Table whose keys are fingerprints, the top 32 bits of members' hashes. A value lists the
// address of a leaf for each member with that fingerprint: nearly always one. The tags in the leaf
// do the rest, so the index need not follow members that shift within a leaf.
#pragma once
#include "containers/btree_node.h"
#include "containers/table.h"

bool btree_index_find(const Table *index, Slice member, uint64_t hash, ScoredCursor *cursor);
void btree_index_prefetch(const Table *index, uint64_t hash, PrefetchStage stage);

// Records that a member went from one leaf to another. Null stands for outside the tree.
void btree_index_move(Table *index, uint64_t hash, const Leaf *from, const Leaf *to);

// The same for `count` members of a block, with their cache misses overlapped.
void btree_index_move_all(Table *index, const Block *block, size_t first, size_t count,
                          const Leaf *from, const Leaf *to);

// Visits the members of one bucket; see table_scan.
void btree_index_scan(const Table *index, uint32_t *cursor, ScoredVisitor *visit, void *context);

size_t btree_index_memory(const Table *index); // An estimate, in O(1).
