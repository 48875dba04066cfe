// The tree above the leaves. A node is an IntLeaf or a Branch, and its first byte says which.
//
// Branches split when full but never merge. Their memory follows their width, so a thin one wastes
// little, and the height stays within that of the largest size that the set has had.
#include "containers/int_set.h"

#include "base/check.h"
#include "base/mem.h"
#include "containers/int_leaf.h"

constexpr size_t FANOUT = 64;

typedef struct Child {
    int64_t low;  // Values from here to the next child's `low` belong to it. Unused in the first.
    size_t count; // Of members under `node`.
    void *node;
} Child;

typedef struct Branch {
    uint8_t is_branch; // Always one.
    uint32_t width;
    size_t count;
    Child children[];
} Branch;

static bool is_branch(const void *node) { return *(const uint8_t *)node; }

static size_t node_count(const void *node) {
    if (!node) return 0;
    return is_branch(node) ? ((const Branch *)node)->count : ((const IntLeaf *)node)->count;
}

static Child child_of(void *node, int64_t low) { return (Child){low, node_count(node), node}; }

static size_t branch_memory(size_t width) {
    return mem_class(sizeof(Branch) + width * sizeof(Child));
}

static Child branch_new(const Child *children, size_t width) {
    Branch *branch = mem_alloc(branch_memory(width));
    *branch = (Branch){.is_branch = 1, .width = width};
    for (size_t i = 0; i < width; i++) {
        branch->children[i] = children[i];
        branch->count += children[i].count;
    }
    return child_of(branch, children[0].low);
}

static size_t child_index(const Branch *branch, int64_t value) {
    size_t index = 0;
    for (size_t left = branch->width; left > 1; left -= left / 2)
        index = branch->children[index + left / 2].low <= value ? index + left / 2 : index;
    return index;
}

// ---- Whole sets

IntSet int_set_from_sorted(const int64_t *members, size_t count) {
    if (count == 0) return (IntSet){};
    // Every leaf but the last holds at least INT_LEAF_ALWAYS_FITS members.
    Child *level = mem_alloc((count / INT_LEAF_ALWAYS_FITS + 1) * sizeof *level);
    size_t width = 0;
    for (size_t done = 0; done < count; done += level[width++].count)
        level[width] = child_of(int_leaf_new(members + done, count - done), members[done]);
    while (width > 1) {
        size_t parents = 0;
        for (size_t first = 0; first < width; first += FANOUT)
            level[parents++] = branch_new(level + first, MIN(FANOUT, width - first));
        width = parents;
    }
    IntSet set = {level[0].node};
    mem_free(level);
    return set;
}

static void *node_copy(const void *node) {
    if (!is_branch(node)) {
        size_t memory = int_leaf_memory(node);
        return memcpy(mem_alloc(memory), node, memory);
    }
    const Branch *branch = node;
    Branch *copy = branch_new(branch->children, branch->width).node;
    for (size_t i = 0; i < copy->width; i++)
        copy->children[i].node = node_copy(branch->children[i].node);
    return copy;
}

IntSet int_set_copy(const IntSet *set) {
    return (IntSet){set->root ? node_copy(set->root) : nullptr};
}

static void node_free(void *node) {
    Branch *branch = node;
    if (is_branch(node))
        for (size_t i = 0; i < branch->width; i++) node_free(branch->children[i].node);
    mem_free(node);
}

void int_set_free(IntSet *set) {
    if (set->root) node_free(set->root);
    set->root = nullptr;
}

static size_t node_memory(const void *node) {
    if (!is_branch(node)) return int_leaf_memory(node);
    const Branch *branch = node;
    size_t memory = branch_memory(branch->width);
    for (size_t i = 0; i < branch->width; i++) memory += node_memory(branch->children[i].node);
    return memory;
}

size_t int_set_memory(const IntSet *set) { return set->root ? node_memory(set->root) : 0; }

static void leaf_check(const IntLeaf *leaf, int64_t low, int64_t high) {
    ASSERT(leaf->count > 0 && int_leaf_memory(leaf) <= INT_LEAF_MEMORY_MAX);
    int64_t *members = mem_alloc((leaf->count + 1) * sizeof *members);
    size_t count = int_leaf_read(leaf, INT64_MIN, members, leaf->count + 1);
    ASSERT(count == leaf->count && low <= members[0] && members[count - 1] <= high);
    for (size_t i = 1; i < count; i++) ASSERT(members[i - 1] < members[i]);
    mem_free(members);
}

static void node_check(const void *node, int64_t low, int64_t high) {
    if (!is_branch(node)) {
        leaf_check(node, low, high);
        return;
    }
    const Branch *branch = node;
    ASSERT(branch->width > 0 && branch->width <= FANOUT);
    size_t count = 0;
    for (size_t i = 0; i < branch->width; i++) {
        const Child *child = &branch->children[i];
        node_check(child->node, i ? child->low : low,
                   i + 1 < branch->width ? child[1].low - 1 : high);
        ASSERT(child->count == node_count(child->node));
        count += child->count;
    }
    ASSERT(count == branch->count);
}

void int_set_check(const IntSet *set) {
    if (set->root) node_check(set->root, INT64_MIN, INT64_MAX);
}

// ---- Lookups

size_t int_set_count(const IntSet *set) { return node_count(set->root); }

// The leaf where `value` belongs, as do all values from there to `*high`. The set is not empty.
static const IntLeaf *find_leaf(const IntSet *set, int64_t value, int64_t *high) {
    const void *node = set->root;
    *high = INT64_MAX;
    while (is_branch(node)) {
        const Branch *branch = node;
        size_t index = child_index(branch, value);
        if (index + 1 < branch->width) *high = branch->children[index + 1].low - 1;
        node = branch->children[index].node;
    }
    return node;
}

bool int_set_contains(const IntSet *set, int64_t value) {
    int64_t high;
    return set->root && int_leaf_contains(find_leaf(set, value, &high), value);
}

size_t int_set_rank(const IntSet *set, int64_t value) {
    const void *node = set->root;
    if (!node) return 0;
    size_t rank = 0;
    while (is_branch(node)) {
        const Branch *branch = node;
        size_t index = child_index(branch, value);
        for (size_t i = 0; i < index; i++) rank += branch->children[i].count;
        node = branch->children[index].node;
    }
    return rank + int_leaf_rank(node, value);
}

int64_t int_set_select(const IntSet *set, size_t rank) {
    ASSERT(rank < int_set_count(set));
    const void *node = set->root;
    while (is_branch(node)) {
        const Child *child = ((const Branch *)node)->children;
        for (; rank >= child->count; child++) rank -= child->count;
        node = child->node;
    }
    return int_leaf_select(node, rank);
}

size_t int_set_read(const IntSet *set, int64_t from, int64_t *members, size_t capacity) {
    if (!set->root) return 0;
    for (size_t count = 0;;) {
        int64_t high;
        count +=
            int_leaf_read(find_leaf(set, from, &high), from, members + count, capacity - count);
        if (count == capacity || high == INT64_MAX) return count;
        from = high + 1;
    }
}

size_t int_set_filter(const IntSet *set, bool wanted, int64_t *values, size_t count) {
    if (!set->root) return wanted ? 0 : count;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        int64_t high;
        const IntLeaf *leaf = find_leaf(set, values[first], &high);
        while (end < count && values[end] <= high) end++;
        kept += int_leaf_filter(leaf, wanted, values + first, end - first, values + kept);
    }
    return kept;
}

void int_set_walk(IntSetWalk *walk, const IntSet *set, int64_t from) {
    walk->set = *set;
    walk->from = from;
    walk->is_last_batch = false;
    walk->next = walk->count = 0;
}

bool int_set_refill(IntSetWalk *walk) {
    if (walk->is_last_batch) return false;
    walk->next = 0;
    walk->count = int_set_read(&walk->set, walk->from, walk->batch, INT_SET_BATCH);
    walk->is_last_batch =
        walk->count < INT_SET_BATCH || walk->batch[INT_SET_BATCH - 1] == INT64_MAX;
    if (!walk->is_last_batch) walk->from = walk->batch[INT_SET_BATCH - 1] + 1;
    return walk->count > 0;
}

// ---- Changes

static Branch *branch_resize(Branch *branch, size_t width) {
    if (branch_memory(width) != branch_memory(branch->width))
        branch = mem_realloc(branch, branch_memory(width));
    branch->width = width;
    return branch;
}

static Branch *branch_insert(Branch *branch, size_t index, Child child) {
    size_t after = branch->width - index;
    branch = branch_resize(branch, branch->width + 1);
    memmove(&branch->children[index + 1], &branch->children[index], after * sizeof child);
    branch->children[index] = child;
    return branch;
}

static Branch *branch_drop(Branch *branch, size_t index) {
    size_t after = branch->width - index - 1;
    memmove(&branch->children[index], &branch->children[index + 1], after * sizeof(Child));
    return branch_resize(branch, branch->width - 1);
}

// If the node has to split, its upper part goes to `split`.
static bool node_add(void **node, int64_t value, Child *split) {
    if (!is_branch(*node)) {
        IntLeafSplit upper = {};
        bool is_new = int_leaf_add((IntLeaf **)node, value, &upper);
        *split = child_of(upper.leaf, upper.low);
        return is_new;
    }
    Branch *branch = *node;
    size_t index = child_index(branch, value);
    Child *child = &branch->children[index], sibling = {};
    if (!node_add(&child->node, value, &sibling)) return false;
    child->count = node_count(child->node);
    branch->count++;
    if (sibling.node) branch = branch_insert(branch, index + 1, sibling);
    if (branch->width > FANOUT) {
        *split = branch_new(branch->children + FANOUT / 2, branch->width - FANOUT / 2);
        branch->count -= split->count;
        branch = branch_resize(branch, FANOUT / 2);
    }
    *node = branch;
    return true;
}

bool int_set_add(IntSet *set, int64_t value) {
    if (!set->root) {
        set->root = int_leaf_new(&value, 1);
        return true;
    }
    Child sibling = {};
    if (!node_add(&set->root, value, &sibling)) return false;
    if (sibling.node)
        set->root = branch_new((Child[]){child_of(set->root, INT64_MIN), sibling}, 2).node;
    return true;
}

// Joins two neighbouring leaves if they have few members between them.
static Branch *merge_if_small(Branch *branch, size_t left) {
    int64_t members[INT_LEAF_ALWAYS_FITS / 2];
    Child *pair = &branch->children[left];
    if (is_branch(pair->node) || pair[0].count + pair[1].count > COUNT_OF(members)) return branch;
    size_t count = 0;
    for (size_t i = 0; i < 2; i++) {
        count += int_leaf_read(pair[i].node, INT64_MIN, members + count, pair[i].count);
        mem_free(pair[i].node);
    }
    *pair = child_of(int_leaf_new(members, count), pair->low);
    return branch_drop(branch, left + 1);
}

// A node that loses its last member is freed and leaves null.
static bool node_remove(void **node, int64_t value) {
    if (!is_branch(*node)) return int_leaf_remove((IntLeaf **)node, value);
    Branch *branch = *node;
    size_t index = child_index(branch, value);
    Child *child = &branch->children[index];
    if (!node_remove(&child->node, value)) return false;
    child->count--;
    if (--branch->count == 0) {
        mem_free(branch);
        *node = nullptr;
    } else if (!child->node) {
        *node = branch_drop(branch, index);
    } else if (branch->width > 1) {
        *node = merge_if_small(branch, index ? index - 1 : 0);
    }
    return true;
}

bool int_set_remove(IntSet *set, int64_t value) {
    if (!set->root || !node_remove(&set->root, value)) return false;
    while (set->root && is_branch(set->root) && ((Branch *)set->root)->width == 1) {
        Branch *branch = set->root;
        set->root = branch->children[0].node;
        mem_free(branch);
    }
    return true;
}
