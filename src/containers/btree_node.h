// The shape of a BTree, shared by the files that implement btree.h and by nothing else.
//
// Nodes never move, and each knows its place in its parent. So an operation can start at a leaf
// that the member index named, and reach the root without comparing anything.
//
// Invariants: 1. All leaves are at height 0, no node is empty, and a root branch has two children.
//             2. A branch describes each of its children exactly.
#pragma once
#include "containers/scored_block.h"

constexpr size_t BRANCH_MAX = 31; // Fills 1 KB.

typedef struct Node {
    struct Branch *parent;
    uint32_t slot, height;
} Node;

typedef struct Leaf {
    Node node;
    Block *block;
} Leaf;

// A search reads one thing about every child, so each thing has an array of its own. The member
// that settles a tie with a first score is read from the first block: none is stored twice.
typedef struct Branch {
    Node node;
    size_t width;
    double first_scores[BRANCH_MAX];
    size_t counts[BRANCH_MAX]; // Of members.
    const Block *first_blocks[BRANCH_MAX];
    Node *children[BRANCH_MAX];
} Branch;

// As the direction to a neighbour.
typedef enum { SIDE_LEFT, SIDE_RIGHT } Side;

Leaf *leaf_new(Block *block);
void node_free(Node *node); // With all below it.
size_t node_memory(const Node *node, size_t samples);
void node_check(const Node *node);

Leaf *node_edge_leaf(const Node *node, Side side);
Leaf *leaf_neighbour(const Leaf *leaf, Side side); // Null at the edge of the tree.

void leaf_prefetch_sibling(const Leaf *leaf, Side side);

// Looks at the tags of every leaf, which suits a small tree.
bool node_find(Node *node, Slice member, uint64_t hash, ScoredCursor *cursor);
void node_prefetch_tags(const Node *node);

// The leaf that holds the last member before the bound, or the first leaf. Prefetches its block.
Leaf *node_leaf_for(const Node *root, const Bound *bound);

// The leaf that holds the member at `*rank`, or the last leaf. `*rank` becomes an index into it.
Leaf *node_leaf_at(const Node *root, size_t *rank);
size_t leaf_first_rank(const Leaf *leaf);

// Tells a leaf's ancestors that its block has changed. If it is empty, node_detach comes next.
void leaf_changed(const Leaf *leaf);

// These two keep the tree balanced, which may give it another root.
void node_attach(Node **root, Node *node, Side side, Node *sibling); // On that side of `sibling`.
void node_detach(Node **root, Node *node); // Frees the node alone, not its block or children.

// A binary search is a chain of cache misses, unless all that it might read is asked for at once.
constexpr size_t LEAF_USUAL_BYTES = 9 * CACHE_LINE;

ALWAYS_INLINE void prefetch_bytes(const void *start, size_t size) {
#pragma GCC unroll 16
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)start + offset));
}
