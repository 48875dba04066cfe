// An array of times that knows its earliest: a tree in which each node is the minimum of up to
// eight children. Changes and searches are O(log n) and touch one or two cache lines a level.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct MinTree {
    size_t leaf_count, first_leaf;
    int64_t nodes[]; // The root first; node i has children 8i + 1 to 8i + 8.
} MinTree;

// A tree of `leaf_count` leaves with the times of `from`, which may be null, and NEVER after them.
MinTree *min_tree_new(const MinTree *from, size_t leaf_count);
void min_tree_free(MinTree *tree);

static inline int64_t min_tree_min(const MinTree *tree) { return tree->nodes[0]; }

static inline const int64_t *min_tree_leaf(const MinTree *tree, size_t leaf) {
    return &tree->nodes[tree->first_leaf + leaf];
}

size_t min_tree_find_min(const MinTree *tree); // A leaf that holds the minimum.
void min_tree_set(MinTree *tree, size_t leaf, int64_t time);
void min_tree_lower(MinTree *tree, size_t leaf, int64_t time); // Keeps an earlier time.
