// Keeps the leaves, the branches above them (btree_node.h) and the index (btree_index.h) in step.
#include "containers/btree.h"

#include "base/check.h"
#include "base/mem.h"
#include "containers/btree_index.h"
#include "containers/btree_node.h"

// A change moves half a leaf's bytes, so both limits keep that cheap. A leaf that is built or
// joined gets no more than three quarters of either, and only a sparse one looks for a partner.
constexpr int LEAF_MAX = 32;
constexpr size_t LEAF_BYTES_MAX = 2048;
constexpr int LEAF_ROOMY = LEAF_MAX * 3 / 4;
constexpr size_t LEAF_BYTES_ROOMY = LEAF_BYTES_MAX * 3 / 4;
constexpr int LEAF_SPARSE = LEAF_MAX / 3;

// Below this, the tags of twenty leaves are searched about as fast as an index, which would add
// two thirds to the memory. The gap keeps a tree of steady size from building one again and again.
constexpr size_t INDEX_ABOVE = 512;
constexpr size_t UNINDEX_BELOW = 256;

struct BTree {
    Node *root;
    size_t count;
    Table index;
};

static bool is_indexed(const BTree *tree) { return !table_is_empty(&tree->index); }
static Leaf *first_leaf(const BTree *tree) { return node_edge_leaf(tree->root, SIDE_LEFT); }
static Leaf *next_leaf(const Leaf *leaf) { return leaf_neighbour(leaf, SIDE_RIGHT); }

static void fit_index_to_count(BTree *tree) {
    if (is_indexed(tree)) {
        if (tree->count < UNINDEX_BELOW) table_free(&tree->index, nullptr);
    } else if (tree->count > INDEX_ABOVE) {
        for (const Leaf *leaf = first_leaf(tree); leaf; leaf = next_leaf(leaf))
            btree_index_move_all(&tree->index, leaf->block, 0, leaf->block->count, nullptr, leaf);
    }
}

// For a tree under construction, which has no index yet.
static void append_leaf(BTree *tree, Block *block) {
    Node *node = &leaf_new(block)->node;
    tree->count += block->count;
    if (!tree->root) tree->root = node;
    else node_attach(&tree->root, node, SIDE_RIGHT, &node_edge_leaf(tree->root, SIDE_RIGHT)->node);
}

static size_t count_for_one_leaf(const Scored *items, size_t available) {
    size_t count = 0;
    for (size_t bytes = 0; count < MIN(available, LEAF_ROOMY) && bytes < LEAF_BYTES_ROOMY; count++)
        bytes += MIN(items[count].member.size + sizeof(double), ENTRY_MAX);
    return count;
}

BTree *btree_new(const Scored *items, size_t count) {
    ASSERT(count > 0);
    BTree *tree = mem_zalloc(sizeof *tree);
    while (tree->count < count) {
        const Scored *rest = items + tree->count;
        append_leaf(tree, scored_block_new(rest, count_for_one_leaf(rest, count - tree->count)));
    }
    fit_index_to_count(tree);
    return tree;
}

BTree *btree_copy(const BTree *tree) {
    BTree *copy = mem_zalloc(sizeof *copy);
    for (const Leaf *leaf = first_leaf(tree); leaf; leaf = next_leaf(leaf))
        append_leaf(copy, scored_block_copy(leaf->block));
    fit_index_to_count(copy);
    return copy;
}

void btree_free(BTree *tree) {
    node_free(tree->root);
    table_free(&tree->index, nullptr);
    mem_free(tree);
}

size_t btree_count(const BTree *tree) { return tree->count; }

size_t btree_memory(const BTree *tree, size_t samples) {
    return mem_size(tree) + node_memory(tree->root, samples) + btree_index_memory(&tree->index);
}

bool btree_find(const BTree *tree, Slice member, uint64_t hash, ScoredCursor *cursor) {
    if (is_indexed(tree)) return btree_index_find(&tree->index, member, hash, cursor);
    return node_find(tree->root, member, hash, cursor);
}

void btree_prefetch(const BTree *tree, uint64_t hash, PrefetchStage stage) {
    if (is_indexed(tree)) btree_index_prefetch(&tree->index, hash, stage);
    else if (stage == PREFETCH_BUCKET) prefetch_bytes(tree->root, sizeof(Branch));
    else if (stage == PREFETCH_BLOCK) node_prefetch_tags(tree->root);
}

void btree_prefetch_bound(const BTree *tree, const Bound *bound) {
    __builtin_prefetch(node_leaf_for(tree->root, bound));
}

ScoredCursor btree_seek(const BTree *tree, const Bound *bound) {
    Leaf *leaf = node_leaf_for(tree->root, bound);
    return scored_block_at(leaf->block, scored_block_rank(leaf->block, bound), leaf);
}

ScoredCursor btree_at(const BTree *tree, size_t rank) {
    ASSERT(rank <= tree->count);
    Leaf *leaf = node_leaf_at(tree->root, &rank);
    return scored_block_at(leaf->block, rank, leaf);
}

size_t btree_rank(const ScoredCursor *cursor) {
    return leaf_first_rank(cursor->leaf) + cursor->index;
}

static bool enter_neighbour(ScoredCursor *cursor, Side side) {
    leaf_prefetch_sibling(cursor->leaf, side);
    Leaf *leaf = leaf_neighbour(cursor->leaf, side);
    if (!leaf) return false;
    leaf_prefetch_sibling(leaf, side);
    *cursor = scored_block_at(leaf->block, side == SIDE_RIGHT ? 0 : leaf->block->count, leaf);
    return true;
}

bool btree_enter_next(ScoredCursor *cursor) { return enter_neighbour(cursor, SIDE_RIGHT); }
bool btree_enter_previous(ScoredCursor *cursor) { return enter_neighbour(cursor, SIDE_LEFT); }

static void reindex(BTree *tree, const Block *block, const Leaf *from, const Leaf *to) {
    if (is_indexed(tree)) btree_index_move_all(&tree->index, block, 0, block->count, from, to);
}

// Members often come in order, as times do. So one that is new at an edge of the tree starts a
// leaf alone: that leaves full leaves behind, and next to nothing to change in the index.
static void split_if_full(BTree *tree, Leaf *leaf, size_t newest) {
    size_t count = leaf->block->count;
    if (count <= LEAF_MAX && block_memory(leaf->block) <= LEAF_BYTES_MAX) return;
    Side side = newest == 0 ? SIDE_LEFT : SIDE_RIGHT;
    bool at_edge = (newest == 0 || newest == count - 1) && !leaf_neighbour(leaf, side);
    size_t moved = at_edge ? 1 : count / 2, first = side == SIDE_LEFT ? 0 : count - moved;
    Leaf *added = leaf_new(scored_block_cut(&leaf->block, first, moved));
    node_attach(&tree->root, &added->node, side, &leaf->node);
    reindex(tree, added->block, leaf, added);
}

static bool try_join(BTree *tree, Leaf *leaf, Side side) {
    Leaf *keeper = leaf_neighbour(leaf, side);
    if (!keeper || keeper->block->count + leaf->block->count > LEAF_ROOMY) return false;
    if (block_memory(keeper->block) + block_memory(leaf->block) > LEAF_BYTES_ROOMY) return false;
    reindex(tree, leaf->block, leaf, keeper);
    keeper->block = side == SIDE_LEFT ? scored_block_join(keeper->block, leaf->block)
                                      : scored_block_join(leaf->block, keeper->block);
    leaf_changed(keeper);
    node_detach(&tree->root, &leaf->node);
    return true;
}

static void drop_if_sparse(BTree *tree, Leaf *leaf) {
    if (!leaf->block) node_detach(&tree->root, &leaf->node);
    else if (leaf->block->count < LEAF_SPARSE && !try_join(tree, leaf, SIDE_LEFT))
        try_join(tree, leaf, SIDE_RIGHT);
}

void btree_insert(BTree *tree, const Scored *item, uint64_t hash) {
    Bound bound = bound_before(*item);
    ScoredCursor gap = btree_seek(tree, &bound);
    scored_block_insert(&gap.leaf->block, gap.index, item, hash);
    leaf_changed(gap.leaf);
    tree->count++;
    if (is_indexed(tree)) btree_index_move(&tree->index, hash, nullptr, gap.leaf);
    split_if_full(tree, gap.leaf, gap.index);
    fit_index_to_count(tree);
}

void btree_rescore(BTree *tree, const ScoredCursor *cursor, uint64_t hash, double score) {
    Bound bound = bound_before((Scored){scored_cursor_read(cursor).member, score});
    ScoredCursor gap = btree_seek(tree, &bound);
    Leaf *from = cursor->leaf, *to = gap.leaf;
    scored_block_move(&from->block, cursor->index, &to->block, gap.index, score);
    leaf_changed(from);
    if (from != to) {
        leaf_changed(to);
        if (is_indexed(tree)) btree_index_move(&tree->index, hash, from, to);
    }
    split_if_full(tree, to, gap.index); // First, because dropping a leaf may change its neighbour.
    if (from != to) drop_if_sparse(tree, from);
}

// Returns how many of the `wanted` members were in the cursor's leaf.
static size_t remove_from_leaf(BTree *tree, ScoredCursor cursor, size_t wanted) {
    Leaf *leaf = cursor.leaf;
    size_t count = MIN(wanted, leaf->block->count - cursor.index);
    if (is_indexed(tree))
        btree_index_move_all(&tree->index, leaf->block, cursor.index, count, leaf, nullptr);
    scored_block_remove(&leaf->block, cursor.index, count);
    leaf_changed(leaf);
    tree->count -= count;
    drop_if_sparse(tree, leaf);
    return count;
}

void btree_remove(BTree *tree, const ScoredCursor *cursor, size_t count) {
    ASSERT(count > 0 && count < tree->count);
    if (cursor->index + count <= cursor->block->count) {
        remove_from_leaf(tree, *cursor, count);
    } else {
        for (size_t rank = btree_rank(cursor); count > 0;)
            count -= remove_from_leaf(tree, btree_at(tree, rank), count);
    }
    fit_index_to_count(tree);
}

void btree_scan(const BTree *tree, uint32_t *cursor, ScoredVisitor *visit, void *context) {
    if (is_indexed(tree)) {
        btree_index_scan(&tree->index, cursor, visit, context);
        return;
    }
    ScoredCursor at = btree_at(tree, 0);
    do {
        for (Scored item; scored_block_next(&at, &item);) visit(context, &item);
    } while (btree_enter_next(&at));
    *cursor = 0;
}

static void count_visit(void *count, const Scored *) { ++*(size_t *)count; }

void btree_check(const BTree *tree) {
    ASSERT(!tree->root->parent);
    node_check(tree->root);
    table_check(&tree->index);
    ASSERT(is_indexed(tree) ? tree->count >= UNINDEX_BELOW : tree->count <= INDEX_ABOVE);

    size_t count = 0, scanned = 0;
    ScoredCursor at = btree_at(tree, 0), found;
    Scored item, previous;
    do {
        for (; scored_block_next(&at, &item); previous = item, count++) {
            ASSERT(count == 0 || scored_compare(&previous, &item) < 0);
            ASSERT(btree_find(tree, item.member, keyhash(item.member), &found));
            ASSERT(btree_rank(&found) == count);
        }
    } while (btree_enter_next(&at));

    uint32_t cursor = 0;
    do btree_scan(tree, &cursor, count_visit, &scanned);
    while (cursor != 0);
    ASSERT(count == tree->count && scanned == count);
}
