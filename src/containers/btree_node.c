#include "containers/btree_node.h"

#include "base/check.h"
#include "base/mem.h"

// A sparse branch joins a sibling if the two leave room to grow.
enum { BRANCH_SPARSE = BRANCH_MAX / 3, BRANCH_JOINED_MAX = BRANCH_MAX * 3 / 4 };

static Branch *as_branch(const Node *node) { return (Branch *)node; }
static Leaf *as_leaf(const Node *node) { return (Leaf *)node; }

Leaf *leaf_new(Block *block) {
    Leaf *leaf = mem_alloc(sizeof *leaf);
    *leaf = (Leaf){.block = block};
    return leaf;
}

static Branch *branch_new(uint32_t height) {
    Branch *branch = mem_zalloc(sizeof *branch);
    branch->node.height = height;
    return branch;
}

void node_free(Node *node) {
    if (node->height == 0) {
        scored_block_free(as_leaf(node)->block);
    } else {
        Branch *branch = as_branch(node);
        for (size_t slot = 0; slot < branch->width; slot++) node_free(branch->children[slot].node);
    }
    mem_free(node);
}

size_t node_memory(const Node *node) {
    enum { SAMPLES = 4 };
    if (node->height == 0) return mem_size(node) + scored_block_memory(as_leaf(node)->block);
    const Branch *branch = as_branch(node);
    size_t members = 0, sampled_members = 0, sampled_bytes = 0;
    for (size_t slot = 0; slot < branch->width; slot++) {
        members += branch->children[slot].count;
        if (slot % (branch->width / SAMPLES + 1) != 0) continue;
        sampled_members += branch->children[slot].count;
        sampled_bytes += node_memory(branch->children[slot].node);
    }
    double scale = (double)members / (double)sampled_members;
    return mem_size(node) + (size_t)((double)sampled_bytes * scale);
}

static Child describe(const Node *node) {
    if (node->height == 0) {
        const Leaf *leaf = as_leaf(node);
        double first_score = scored_block_get(leaf->block, 0).score;
        return (Child){first_score, leaf->block->count, (Node *)node, leaf};
    }
    const Branch *branch = as_branch(node);
    Child whole = branch->children[0];
    whole.node = (Node *)node;
    for (size_t slot = 1; slot < branch->width; slot++) whole.count += branch->children[slot].count;
    return whole;
}

void node_check(const Node *node) {
    if (node->height == 0) {
        ASSERT(as_leaf(node)->block);
        scored_block_check(as_leaf(node)->block);
        return;
    }
    const Branch *branch = as_branch(node);
    ASSERT(branch->width >= (node->parent ? 1 : 2) && branch->width < BRANCH_MAX);
    for (size_t slot = 0; slot < branch->width; slot++) {
        const Child *child = &branch->children[slot];
        ASSERT(child->node->parent == branch && child->node->slot == slot);
        ASSERT(child->node->height == node->height - 1);
        node_check(child->node);
        Child actual = describe(child->node);
        ASSERT(child->count == actual.count && child->first_leaf == actual.first_leaf);
        ASSERT(child->first_score == actual.first_score);
    }
}

Leaf *node_edge_leaf(const Node *node, Side side) {
    while (node->height > 0) {
        const Branch *branch = as_branch(node);
        node = branch->children[side == SIDE_LEFT ? 0 : branch->width - 1].node;
    }
    return as_leaf(node);
}

// NULL if the node is on that edge of its parent.
static Node *sibling_of(const Node *node, Side side) {
    size_t slot = side == SIDE_LEFT ? (size_t)node->slot - 1 : (size_t)node->slot + 1;
    return slot < node->parent->width ? node->parent->children[slot].node : NULL;
}

Leaf *leaf_neighbour(const Leaf *leaf, Side side) {
    for (const Node *node = &leaf->node; node->parent; node = &node->parent->node) {
        const Node *sibling = sibling_of(node, side);
        if (sibling) return node_edge_leaf(sibling, side == SIDE_LEFT ? SIDE_RIGHT : SIDE_LEFT);
    }
    return NULL;
}

static bool starts_before(const Child *child, const Bound *bound) {
    if (bound_differs_in_score(bound, child->first_score))
        return child->first_score < bound->at.score;
    Scored first = scored_block_get(child->first_leaf->block, 0);
    return scored_precedes(&first, bound);
}

Leaf *node_leaf_for(const Node *root, const Bound *bound) {
    const Node *node = root;
    while (node->height > 0) {
        const Child *child = as_branch(node)->children;
        for (size_t left = as_branch(node)->width; left > 1; left -= left / 2)
            child += starts_before(child + left / 2, bound) ? left / 2 : 0;
        node = child->node;
    }
    return as_leaf(node);
}

Leaf *node_leaf_at(const Node *root, size_t *rank) {
    const Node *node = root;
    while (node->height > 0) {
        const Child *child = as_branch(node)->children, *last = child + as_branch(node)->width - 1;
        for (; child < last && *rank >= child->count; child++) *rank -= child->count;
        node = child->node;
    }
    return as_leaf(node);
}

size_t leaf_first_rank(const Leaf *leaf) {
    size_t rank = 0;
    for (const Node *node = &leaf->node; node->parent; node = &node->parent->node)
        for (size_t slot = 0; slot < node->slot; slot++) rank += node->parent->children[slot].count;
    return rank;
}

void leaf_changed(const Leaf *leaf) {
    const Node *node = &leaf->node;
    if (!node->parent) return;
    // Unsigned, so a loss wraps around, and adding it subtracts.
    size_t gain = block_count(leaf->block) - node->parent->children[node->slot].count;
    double first_score = leaf->block ? scored_block_get(leaf->block, 0).score : 0;
    for (; node->parent; node = &node->parent->node) {
        Child *child = &node->parent->children[node->slot];
        child->count += gain;
        if (child->first_leaf == leaf) child->first_score = first_score;
    }
}

static void describe_to_ancestors(const Node *node) {
    for (; node->parent; node = &node->parent->node)
        node->parent->children[node->slot] = describe(node);
}

// Replaces `removed` children at `slot` with `added` ones, which lie outside this branch.
static void splice(Branch *branch, size_t slot, size_t removed, const Child *children,
                   size_t added) {
    Child *at = branch->children + slot;
    memmove(at + added, at + removed, (branch->width - slot - removed) * sizeof *at);
    bytes_copy(at, children, added * sizeof *at);
    branch->width = branch->width - removed + added;
    for (; slot < branch->width; slot++) {
        branch->children[slot].node->parent = branch;
        branch->children[slot].node->slot = (uint32_t)slot;
    }
}

void node_attach(Node **root, Node *node, Side side, Node *sibling) {
    Child pair[2];
    pair[side == SIDE_RIGHT] = describe(node);
    pair[side != SIDE_RIGHT] = describe(sibling);
    Branch *parent = sibling->parent;
    if (!parent) {
        parent = branch_new(sibling->height + 1);
        splice(parent, 0, 0, pair, 2);
        *root = &parent->node;
        return;
    }
    splice(parent, sibling->slot, 1, pair, 2);
    if (parent->width < BRANCH_MAX) {
        describe_to_ancestors(&parent->node);
        return;
    }
    Branch *half = branch_new(parent->node.height);
    parent->width = BRANCH_MAX / 2;
    splice(half, 0, 0, parent->children + parent->width, BRANCH_MAX - parent->width);
    node_attach(root, &half->node, SIDE_RIGHT, &parent->node);
}

static bool try_join(Node **root, Branch *left, Branch *right) {
    if (!left || !right || left->width + right->width > BRANCH_JOINED_MAX) return false;
    splice(left, left->width, 0, right->children, right->width);
    left->node.parent->children[left->node.slot] = describe(&left->node);
    node_detach(root, &right->node);
    return true;
}

static void drop_needless_roots(Node **root) {
    while ((*root)->height > 0 && as_branch(*root)->width == 1) {
        Node *only = as_branch(*root)->children[0].node;
        mem_free(*root);
        only->parent = NULL;
        *root = only;
    }
}

void node_detach(Node **root, Node *node) {
    Branch *parent = node->parent;
    if (parent) splice(parent, node->slot, 1, NULL, 0);
    mem_free(node);
    if (!parent) {
        *root = NULL;
    } else if (!parent->node.parent) {
        drop_needless_roots(root);
    } else if (parent->width == 0) {
        node_detach(root, &parent->node);
    } else {
        describe_to_ancestors(&parent->node);
        if (parent->width >= BRANCH_SPARSE) return;
        if (try_join(root, as_branch(sibling_of(&parent->node, SIDE_LEFT)), parent)) return;
        try_join(root, parent, as_branch(sibling_of(&parent->node, SIDE_RIGHT)));
    }
}
