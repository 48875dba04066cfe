#include "containers/btree_node.h"

#include "base/check.h"
#include "base/mem.h"

// A sparse branch joins a sibling if the two leave room to grow.
constexpr size_t BRANCH_SPARSE = BRANCH_MAX / 3;
constexpr size_t BRANCH_JOINED_MAX = BRANCH_MAX * 3 / 4;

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
        for (size_t slot = 0; slot < branch->width; slot++) node_free(branch->children[slot]);
    }
    mem_free(node);
}

size_t node_memory(const Node *node, size_t samples) {
    constexpr size_t MEMBERS_PER_LEAF = 64;
    constexpr size_t CHILDREN_MAX = 8;
    if (node->height == 0) return mem_size(node) + scored_block_memory(as_leaf(node)->block);
    const Branch *branch = as_branch(node);
    size_t children = MIN(samples / MEMBERS_PER_LEAF, CHILDREN_MAX);
    size_t stride = (branch->width - 1) / MAX(children, 1) + 1;
    size_t members = 0, sampled_members = 0, sampled_bytes = 0;
    for (size_t slot = 0; slot < branch->width; slot++) {
        members += branch->counts[slot];
        if (slot % stride != 0) continue;
        sampled_members += branch->counts[slot];
        sampled_bytes += node_memory(branch->children[slot], samples / CHILDREN_MAX);
    }
    double scale = (double)members / (double)sampled_members;
    return mem_size(node) + (size_t)((double)sampled_bytes * scale);
}

// All that a branch keeps about one child.
typedef struct Child {
    double first_score;
    size_t count;
    const Block *first_block;
    Node *node;
} Child;

static Child get_child(const Branch *branch, size_t slot) {
    return (Child){branch->first_scores[slot], branch->counts[slot], branch->first_blocks[slot],
                   branch->children[slot]};
}

static void set_child(Branch *branch, size_t slot, Child child) {
    branch->first_scores[slot] = child.first_score;
    branch->counts[slot] = child.count;
    branch->first_blocks[slot] = child.first_block;
    branch->children[slot] = child.node;
    child.node->parent = branch;
    child.node->slot = (uint32_t)slot;
}

static size_t count_before(const Branch *branch, size_t end) {
    size_t count = 0;
    for (size_t slot = 0; slot < end; slot++) count += branch->counts[slot];
    return count;
}

static Child describe(const Node *node) {
    if (node->height == 0) {
        const Block *block = as_leaf(node)->block;
        return (Child){scored_block_get(block, 0).score, block->count, block, (Node *)node};
    }
    const Branch *branch = as_branch(node);
    return (Child){branch->first_scores[0], count_before(branch, branch->width),
                   branch->first_blocks[0], (Node *)node};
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
        Child child = get_child(branch, slot);
        ASSERT(child.node->parent == branch && child.node->slot == slot);
        ASSERT(child.node->height == node->height - 1);
        node_check(child.node);
        Child actual = describe(child.node);
        ASSERT(child.count == actual.count && child.first_block == actual.first_block);
        ASSERT(child.first_score == actual.first_score);
    }
}

Leaf *node_edge_leaf(const Node *node, Side side) {
    while (node->height > 0) {
        const Branch *branch = as_branch(node);
        node = branch->children[side == SIDE_LEFT ? 0 : branch->width - 1];
    }
    return as_leaf(node);
}

// Beyond either edge of the parent, this is not below its width.
static size_t slot_beside(const Node *node, Side side) {
    return side == SIDE_LEFT ? (size_t)node->slot - 1 : (size_t)node->slot + 1;
}

// Null if the node is on that edge of its parent.
static Node *sibling_of(const Node *node, Side side) {
    size_t slot = slot_beside(node, side);
    return slot < node->parent->width ? node->parent->children[slot] : nullptr;
}

Leaf *leaf_neighbour(const Leaf *leaf, Side side) {
    for (const Node *node = &leaf->node; node->parent; node = &node->parent->node) {
        const Node *sibling = sibling_of(node, side);
        if (sibling) return node_edge_leaf(sibling, side == SIDE_LEFT ? SIDE_RIGHT : SIDE_LEFT);
    }
    return nullptr;
}

void leaf_prefetch_sibling(const Leaf *leaf, Side side) {
    const Branch *parent = leaf->node.parent;
    size_t slot = slot_beside(&leaf->node, side);
    if (!parent || slot >= parent->width) return;
    __builtin_prefetch(parent->children[slot]);
    prefetch_bytes(parent->first_blocks[slot], LEAF_USUAL_BYTES);
}

void node_prefetch_tags(const Node *node) {
    if (node->height == 0) return;
    const Branch *branch = as_branch(node);
    for (size_t slot = 0; slot < branch->width; slot++)
        __builtin_prefetch(branch->first_blocks[slot]);
}

static bool find_in_leaf(Node *leaf, const Block *block, Slice member, uint64_t hash,
                         ScoredCursor *cursor) {
    size_t index;
    if (!scored_block_find(block, member, hash, &index)) return false;
    *cursor = scored_block_at(block, index, as_leaf(leaf));
    return true;
}

bool node_find(Node *node, Slice member, uint64_t hash, ScoredCursor *cursor) {
    if (node->height == 0) return find_in_leaf(node, as_leaf(node)->block, member, hash, cursor);
    const Branch *branch = as_branch(node);
    node_prefetch_tags(node);
    for (size_t slot = 0; slot < branch->width; slot++) {
        Node *child = branch->children[slot];
        if (node->height == 1
                ? find_in_leaf(child, branch->first_blocks[slot], member, hash, cursor)
                : node_find(child, member, hash, cursor))
            return true;
    }
    return false;
}

static bool starts_before(const Branch *branch, size_t slot, const Bound *bound) {
    double score = branch->first_scores[slot];
    if (LIKELY(bound_differs_in_score(bound, score))) return score < bound->at.score;
    Scored first = scored_block_get(branch->first_blocks[slot], 0);
    return scored_precedes(&first, bound);
}

Leaf *node_leaf_for(const Node *root, const Bound *bound) {
    const Node *node = root;
    for (uint32_t height = root->height; height > 0; height--) {
        const Branch *branch = as_branch(node);
        if (height == 1) prefetch_bytes(branch, sizeof *branch); // Those above it stay cached.
        size_t slot = 0;
        for (size_t left = branch->width; left > 1; left -= left / 2)
            slot += starts_before(branch, slot + left / 2, bound) * (left / 2);
        if (height == 1) prefetch_bytes(branch->first_blocks[slot], LEAF_USUAL_BYTES);
        node = branch->children[slot];
    }
    return as_leaf(node);
}

Leaf *node_leaf_at(const Node *root, size_t *rank) {
    const Node *node = root;
    while (node->height > 0) {
        const Branch *branch = as_branch(node);
        size_t slot = 0, left = *rank;
        while (slot < branch->width - 1 && left >= branch->counts[slot])
            left -= branch->counts[slot++];
        *rank = left;
        node = branch->children[slot];
    }
    return as_leaf(node);
}

size_t leaf_first_rank(const Leaf *leaf) {
    size_t rank = 0;
    for (const Node *node = &leaf->node; node->parent; node = &node->parent->node)
        rank += count_before(node->parent, node->slot);
    return rank;
}

void leaf_changed(const Leaf *leaf) {
    const Node *node = &leaf->node;
    if (!node->parent) return;
    // Unsigned, so a loss wraps around, and adding it subtracts.
    size_t gain = block_count(leaf->block) - node->parent->counts[node->slot];
    double first_score = leaf->block ? scored_block_get(leaf->block, 0).score : 0;
    for (bool is_first = true; node->parent; node = &node->parent->node) {
        node->parent->counts[node->slot] += gain;
        if (!is_first) continue;
        node->parent->first_scores[node->slot] = first_score;
        node->parent->first_blocks[node->slot] = leaf->block;
        is_first = node->slot == 0;
    }
}

static void describe_to_parent(const Node *node) {
    set_child(node->parent, node->slot, describe(node));
}

static void describe_to_ancestors(const Node *node) {
    for (; node->parent; node = &node->parent->node) describe_to_parent(node);
}

static void insert_child(Branch *branch, size_t slot, const Node *node) {
    for (size_t at = branch->width++; at > slot; at--)
        set_child(branch, at, get_child(branch, at - 1));
    set_child(branch, slot, describe(node));
}

static void remove_child(Branch *branch, size_t slot) {
    for (branch->width--; slot < branch->width; slot++)
        set_child(branch, slot, get_child(branch, slot + 1));
}

// Moves the children from `first` on to the end of another branch.
static void move_children(Branch *from, size_t first, Branch *to) {
    for (size_t slot = first; slot < from->width; slot++)
        set_child(to, to->width++, get_child(from, slot));
    from->width = first;
}

void node_attach(Node **root, Node *node, Side side, Node *sibling) {
    if (!sibling->parent) {
        *root = &branch_new(sibling->height + 1)->node;
        insert_child(as_branch(*root), 0, sibling);
    }
    Branch *parent = sibling->parent;
    ASSERT(parent);
    describe_to_parent(sibling);
    insert_child(parent, sibling->slot + (side == SIDE_RIGHT), node);
    if (parent->width < BRANCH_MAX) {
        describe_to_ancestors(&parent->node);
        return;
    }
    Branch *half = branch_new(parent->node.height);
    move_children(parent, BRANCH_MAX / 2, half);
    node_attach(root, &half->node, SIDE_RIGHT, &parent->node);
}

static bool try_join(Node **root, Branch *left, Branch *right) {
    if (!left || !right || left->width + right->width > BRANCH_JOINED_MAX) return false;
    move_children(right, 0, left);
    describe_to_parent(&left->node);
    node_detach(root, &right->node);
    return true;
}

static void drop_needless_roots(Node **root) {
    while ((*root)->height > 0 && as_branch(*root)->width == 1) {
        Node *only = as_branch(*root)->children[0];
        mem_free(*root);
        only->parent = nullptr;
        *root = only;
    }
}

void node_detach(Node **root, Node *node) {
    Branch *parent = node->parent;
    if (parent) remove_child(parent, node->slot);
    mem_free(node);
    if (!parent) {
        *root = nullptr;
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
