#include "containers/wide_tree.h"

#include "base/check.h"
#include "base/mem.h"

constexpr int NODE_ITEMS_MAX = 42; // A full node takes 1 KB.

typedef struct WideItem {
    Wide key;
    void *pointer; // In an inner node, a child.
} WideItem;

typedef struct WideNode {
    uint16_t count, capacity;
    uint16_t height; // Zero for a leaf.
    WideItem items[];
} WideNode;

// Gives a node, or null for a new one, room for at least `capacity` items.
static WideNode *node_resize(WideNode *node, size_t capacity) {
    size_t size = mem_class(sizeof(WideNode) + MIN(capacity, NODE_ITEMS_MAX) * sizeof(WideItem));
    node = mem_realloc(node, size);
    node->capacity = (uint16_t)((size - sizeof(WideNode)) / sizeof(WideItem));
    return node;
}

static WideNode *node_new(uint16_t height, size_t capacity) {
    WideNode *node = node_resize(nullptr, capacity);
    node->count = 0;
    node->height = height;
    return node;
}

static void node_free(WideNode *node, void (*free_pointer)(void *)) {
    for (size_t i = 0; i < node->count; i++) {
        if (node->height) node_free(node->items[i].pointer, free_pointer);
        else if (free_pointer) free_pointer(node->items[i].pointer);
    }
    mem_free(node);
}

// How many of the node's keys are at most `key`. Queues work at the two ends, so those come first.
static size_t node_rank(const WideNode *node, Wide key) {
    size_t low = 1, high = node->count - 1;
    if (key >= node->items[high].key) return node->count;
    if (key < node->items[0].key) return 0;
    if (key < node->items[1].key) return 1;
    // In a large tree each step of the search would otherwise wait for memory in turn.
    for (size_t i = low; i < high; i += CACHE_LINE / sizeof(WideItem))
        __builtin_prefetch(&node->items[i]);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (node->items[middle].key <= key) low = middle + 1;
        else high = middle;
    }
    return low;
}

static WideItem item_for(WideNode *child) { return (WideItem){child->items[0].key, child}; }

// Returns the node, which may have moved. It must not be full.
static WideNode *node_insert(WideNode *node, size_t index, WideItem item) {
    if (node->count == node->capacity) node = node_resize(node, 2 * (size_t)node->count);
    memmove(&node->items[index + 1], &node->items[index], (node->count - index) * sizeof item);
    node->items[index] = item;
    node->count++;
    return node;
}

static void node_erase(WideNode *node, size_t index) {
    node->count--;
    memmove(&node->items[index], &node->items[index + 1], (node->count - index) * sizeof(WideItem));
}

// Moves the items of `from`, from `index` on, to the end of `to`.
static void node_move_tail(WideNode *to, WideNode *from, size_t index) {
    memcpy(&to->items[to->count], &from->items[index], (from->count - index) * sizeof(WideItem));
    to->count += from->count - index;
    from->count = (uint16_t)index;
}

// Inserts into a full node, and returns the new node that follows it. At the end of the whole tree
// the old node stays full, since nothing is likely to land in it again.
static WideNode *node_split(WideNode *node, size_t index, WideItem item, bool is_rightmost) {
    size_t kept = is_rightmost && index == node->count ? node->count : node->count / 2;
    WideNode *right = node_new(node->height, NODE_ITEMS_MAX);
    node_move_tail(right, node, kept);
    if (index >= kept) return node_insert(right, index - kept, item);
    node_insert(node, index, item);
    return right;
}

// Puts the item below `*place`. Returns the node that was split off to make room, or null.
static WideNode *put_below(WideTree *tree, WideNode **place, WideItem item, bool is_rightmost) {
    WideNode *node = *place;
    size_t index = node_rank(node, item.key);
    if (node->height) {
        index = MAX(index, 1);
        WideNode *child = node->items[index - 1].pointer;
        WideNode *split = put_below(tree, &child, item, is_rightmost && index == node->count);
        node->items[index - 1] = item_for(child);
        if (!split) return nullptr;
        item = item_for(split);
    } else if (index && node->items[index - 1].key == item.key) {
        node->items[index - 1] = item;
        return nullptr;
    } else {
        tree->count++;
    }
    if (node->count == NODE_ITEMS_MAX) return node_split(node, index, item, is_rightmost);
    *place = node_insert(node, index, item);
    return nullptr;
}

void wide_tree_put(WideTree *tree, Wide key, void *pointer) {
    if (!tree->root) {
        *tree = (WideTree){node_insert(node_new(0, 1), 0, (WideItem){key, pointer}), 1};
        return;
    }
    WideNode *split = put_below(tree, &tree->root, (WideItem){key, pointer}, true);
    if (!split) return;
    WideNode *root = node_insert(node_new(split->height + 1, 2), 0, item_for(tree->root));
    tree->root = node_insert(root, 1, item_for(split));
}

// Joins children `index` and `index + 1` if that leaves the result well short of a split.
// Only a root is ever allocated smaller than a full node, so there is room.
static void merge_if_sparse(WideNode *node, size_t index) {
    WideNode *left = node->items[index].pointer, *right = node->items[index + 1].pointer;
    if (left->count + right->count > NODE_ITEMS_MAX * 3 / 4) return;
    node_move_tail(left, right, 0);
    mem_free(right);
    node_erase(node, index + 1);
}

// May leave `node` empty.
static void remove_below(WideNode *node, Wide key) {
    size_t rank = node_rank(node, key), index = rank - 1;
    ASSERT(rank > 0);
    if (!node->height) {
        ASSERT(node->items[index].key == key);
        node_erase(node, index);
        return;
    }
    WideNode *child = node->items[index].pointer;
    remove_below(child, key);
    if (!child->count) {
        mem_free(child);
        node_erase(node, index);
        return;
    }
    node->items[index] = item_for(child);
    if (child->count > NODE_ITEMS_MAX / 2) return;
    if (index + 1 < node->count) merge_if_sparse(node, index);
    if (index > 0) merge_if_sparse(node, index - 1);
}

void wide_tree_remove(WideTree *tree, Wide key) {
    remove_below(tree->root, key);
    tree->count--;
    while (tree->root->height && tree->root->count == 1) {
        WideNode *child = tree->root->items[0].pointer;
        mem_free(tree->root);
        tree->root = child;
    }
    if (!tree->count) wide_tree_free(tree, nullptr);
}

void wide_tree_free(WideTree *tree, void (*free_pointer)(void *)) {
    if (tree->root) node_free(tree->root, free_pointer);
    *tree = (WideTree){};
}

static const WideItem *floor_item(const WideTree *tree, Wide key) {
    for (const WideNode *node = tree->root; node;) {
        size_t rank = node_rank(node, key);
        if (!rank) break;
        if (!node->height) return &node->items[rank - 1];
        node = node->items[rank - 1].pointer;
    }
    return nullptr;
}

void *wide_tree_get(const WideTree *tree, Wide key) {
    const WideItem *item = floor_item(tree, key);
    return item && item->key == key ? item->pointer : nullptr;
}

void *wide_tree_floor(const WideTree *tree, Wide key) {
    const WideItem *item = floor_item(tree, key);
    return item ? item->pointer : nullptr;
}

static void *ceiling_below(const WideNode *node, Wide key) {
    size_t rank = node_rank(node, key);
    if (!node->height) {
        if (rank && node->items[rank - 1].key == key) rank--;
        return rank < node->count ? node->items[rank].pointer : nullptr;
    }
    void *found = rank ? ceiling_below(node->items[rank - 1].pointer, key) : nullptr;
    return found || rank == node->count ? found : ceiling_below(node->items[rank].pointer, key);
}

void *wide_tree_ceiling(const WideTree *tree, Wide key) {
    return tree->root ? ceiling_below(tree->root, key) : nullptr;
}

void *wide_tree_first(const WideTree *tree) {
    const WideNode *node = tree->root;
    while (node && node->height) node = node->items[0].pointer;
    return node ? node->items[0].pointer : nullptr;
}

Wide wide_tree_first_key(const WideTree *tree) { return tree->root->items[0].key; }

void *wide_tree_last(const WideTree *tree) { return wide_tree_floor(tree, WIDE_MAX); }

size_t wide_tree_memory(const WideTree *tree) {
    size_t leaves = tree->root && tree->root->height ? tree->count * sizeof(WideItem) : 0;
    return mem_size(tree->root) + leaves + leaves / 8;
}

// Returns how many keys are below `node`, none of which may pass `highest`.
static size_t node_check(const WideNode *node, Wide highest) {
    size_t count = 0;
    ASSERT(node->count > 0 && node->count <= node->capacity && node->capacity <= NODE_ITEMS_MAX);
    ASSERT(node->items[node->count - 1].key <= highest);
    for (size_t i = 0; i < node->count; i++) {
        bool is_last = i + 1 == node->count;
        ASSERT(is_last || node->items[i].key < node->items[i + 1].key);
        if (!node->height) continue;
        const WideNode *child = node->items[i].pointer;
        ASSERT(child->height == node->height - 1 && child->items[0].key == node->items[i].key);
        ASSERT(child->capacity == NODE_ITEMS_MAX);
        count += node_check(child, is_last ? highest : node->items[i + 1].key - 1);
    }
    return node->height ? count : node->count;
}

void wide_tree_check(const WideTree *tree) {
    ASSERT(tree->count == (tree->root ? node_check(tree->root, WIDE_MAX) : 0));
}
