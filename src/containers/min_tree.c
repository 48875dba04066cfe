#include "containers/min_tree.h"

#include "base/clock.h"
#include "base/mem.h"

constexpr size_t FANOUT = 8;

static size_t parent(size_t node) { return (node - 1) / FANOUT; }

static size_t earliest_child(const MinTree *tree, size_t node) {
    size_t best = FANOUT * node + 1, end = MIN(best + FANOUT, tree->first_leaf + tree->leaf_count);
    for (size_t child = best + 1; child < end; child++)
        if (tree->nodes[child] < tree->nodes[best]) best = child;
    return best;
}

MinTree *min_tree_new(const MinTree *from, size_t leaf_count) {
    // Each inner node turns one leaf into up to FANOUT.
    size_t inner_count = (leaf_count - 1 + FANOUT - 2) / (FANOUT - 1);
    MinTree *tree = mem_alloc(sizeof *tree + (inner_count + leaf_count) * sizeof(int64_t));
    *tree = (MinTree){.leaf_count = leaf_count, .first_leaf = inner_count};
    for (size_t leaf = 0; leaf < leaf_count; leaf++)
        tree->nodes[inner_count + leaf] =
            from && leaf < from->leaf_count ? *min_tree_leaf(from, leaf) : NEVER;
    for (size_t node = inner_count; node-- > 0;)
        tree->nodes[node] = tree->nodes[earliest_child(tree, node)];
    return tree;
}

void min_tree_free(MinTree *tree) { mem_free(tree); }

size_t min_tree_find_min(const MinTree *tree) {
    size_t node = 0;
    while (node < tree->first_leaf) node = earliest_child(tree, node);
    return node - tree->first_leaf;
}

void min_tree_set(MinTree *tree, size_t leaf, int64_t time) {
    size_t node = tree->first_leaf + leaf;
    while (tree->nodes[node] != time) {
        tree->nodes[node] = time;
        if (node == 0) break;
        node = parent(node);
        time = tree->nodes[earliest_child(tree, node)];
    }
}

void min_tree_lower(MinTree *tree, size_t leaf, int64_t time) {
    for (size_t node = tree->first_leaf + leaf; tree->nodes[node] > time; node = parent(node)) {
        tree->nodes[node] = time;
        if (node == 0) break;
    }
}
