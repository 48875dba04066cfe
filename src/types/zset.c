// The root is null, a Block, or a BTree with the lowest bit set.
#include "types/zset.h"

#include "base/check.h"
#include "base/setting.h"
#include "types/undo.h"

SETTING(listpack_entries, .name = "zset-max-listpack-entries", .alias = "zset-max-ziplist-entries",
        .kind = SETTING_INTEGER, .initial = "128", .max = INT64_MAX,
        .summary = "OBJECT ENCODING calls a larger sorted set a skiplist. Storage is the same.");
SETTING(listpack_value, .name = "zset-max-listpack-value", .alias = "zset-max-ziplist-value",
        .kind = SETTING_BYTES, .initial = "64", .max = INT64_MAX,
        .summary = "The same for a sorted set with a longer member.");

// The gap keeps a set of steady size from changing its form again and again.
constexpr size_t TREE_ABOVE = SCORED_BLOCK_MAX;
constexpr size_t BLOCK_BELOW = SCORED_BLOCK_MAX / 2;

static BTree *tree_of(const ZSet *zset) {
    return (uintptr_t)zset->root & 1 ? (BTree *)((char *)zset->root - 1) : nullptr;
}

static ZSet of_tree(BTree *tree) { return (ZSet){(char *)tree + 1}; }
static Block **block_of(ZSet *zset) { return (Block **)&zset->root; }

ZSet zset_from_sorted(const Scored *items, size_t count) {
    if (count > TREE_ABOVE) return of_tree(btree_new(items, count));
    return (ZSet){scored_block_new(items, count)};
}

ZSet zset_copy(const ZSet *zset) {
    const BTree *tree = tree_of(zset);
    return tree ? of_tree(btree_copy(tree)) : (ZSet){scored_block_copy(zset->root)};
}

void zset_free(ZSet *zset) {
    if (tree_of(zset)) btree_free(tree_of(zset));
    else scored_block_free(zset->root);
    zset->root = nullptr;
}

size_t zset_count(const ZSet *zset) {
    return tree_of(zset) ? btree_count(tree_of(zset)) : block_count(zset->root);
}

bool zset_suits_listpack(const ZSet *zset) {
    if (tree_of(zset) || zset_count(zset) > (size_t)setting_number(&listpack_entries)) return false;
    Scored item;
    for (ScoredCursor at = zset_at(zset, 0); zset_next(&at, &item);)
        if (item.member.size > (size_t)setting_number(&listpack_value)) return false;
    return true;
}

void zset_check(const ZSet *zset) {
    if (tree_of(zset)) btree_check(tree_of(zset));
    else scored_block_check(zset->root);
    ASSERT(!tree_of(zset) || zset_count(zset) >= BLOCK_BELOW);
}

ScoredCursor zset_at(const ZSet *zset, size_t rank) {
    return tree_of(zset) ? btree_at(tree_of(zset), rank)
                         : scored_block_at(zset->root, rank, nullptr);
}

ScoredCursor zset_seek(const ZSet *zset, const Bound *bound) {
    if (tree_of(zset)) return btree_seek(tree_of(zset), bound);
    return zset_at(zset, scored_block_rank(zset->root, bound));
}

size_t zset_rank(const ScoredCursor *cursor) {
    return cursor->leaf ? btree_rank(cursor) : cursor->index;
}

static bool find_cursor(const ZSet *zset, Slice member, uint64_t hash, ScoredCursor *cursor) {
    if (tree_of(zset)) return btree_find(tree_of(zset), member, hash, cursor);
    size_t index;
    if (!zset->root || !scored_block_find(zset->root, member, hash, &index)) return false;
    *cursor = zset_at(zset, index);
    return true;
}

bool zset_find(const ZSet *zset, Slice member, ZSetLookup *lookup) {
    lookup->member = member;
    lookup->hash = keyhash(member);
    lookup->found = find_cursor(zset, member, lookup->hash, &lookup->cursor);
    lookup->score = lookup->found ? scored_cursor_read(&lookup->cursor).score : 0;
    return lookup->found;
}

bool zset_score(const ZSet *zset, Slice member, double *score) {
    ZSetLookup lookup;
    zset_find(zset, member, &lookup);
    *score = lookup.score;
    return lookup.found;
}

void zset_prefetch_bound(const ZSet *zset, const Bound *bound) {
    if (tree_of(zset)) btree_prefetch_bound(tree_of(zset), bound);
}

// The text is the member. The numbers are whether it was there, and the bits of its score.
static void undo_member(Value *value, const UndoStep *step) {
    double score;
    memcpy(&score, &step->numbers[1], sizeof score);
    if (step->numbers[0]) zset_set((ZSet *)&value->root, step->texts[0], score);
    else zset_delete((ZSet *)&value->root, step->texts[0]);
}

static NOINLINE void record_member(Undo *undo, Scored item, bool is_there) {
    UndoStep step = {undo_member, {is_there}, {item.member}};
    memcpy(&step.numbers[1], &item.score, sizeof item.score);
    undo_record(undo, step);
}

static NOINLINE void record_removal(ZSet *zset, ScoredCursor cursor, size_t count) {
    Undo *undo = undo_for_removing(undo_of(zset), count);
    for (Scored item; undo && count > 0 && zset_next(&cursor, &item); count--)
        record_member(undo, item, true);
}

// Turns a block into a tree, or a tree that fits one into a block.
static void change_form(ZSet *zset) {
    undo_copy(undo_of(zset)); // Steps would not bring the form back, which ZSCAN shows.
    Scored items[SCORED_BLOCK_MAX];
    size_t count = 0;
    ScoredCursor cursor = zset_at(zset, 0);
    while (count < COUNT_OF(items) && zset_next(&cursor, &items[count])) count++;
    ZSet changed =
        tree_of(zset) ? (ZSet){scored_block_new(items, count)} : of_tree(btree_new(items, count));
    zset_free(zset);
    *zset = changed;
}

static size_t place_in_block(const ZSet *zset, Scored item) {
    Bound bound = bound_before(item);
    return scored_block_rank(zset->root, &bound);
}

static void insert(ZSet *zset, Scored item, uint64_t hash) {
    if (!tree_of(zset) && zset_count(zset) == TREE_ABOVE) change_form(zset);
    if (tree_of(zset)) btree_insert(tree_of(zset), &item, hash);
    else scored_block_insert(block_of(zset), place_in_block(zset, item), &item, hash);
}

void zset_put(ZSet *zset, const ZSetLookup *lookup, double score) {
    if (undo_is_on())
        record_member(undo_of(zset), (Scored){lookup->member, lookup->score}, lookup->found);
    Scored item = {lookup->member, score};
    if (!lookup->found) {
        insert(zset, item, lookup->hash);
    } else if (tree_of(zset)) {
        btree_rescore(tree_of(zset), &lookup->cursor, lookup->hash, score);
    } else {
        size_t place = place_in_block(zset, item);
        scored_block_move(block_of(zset), lookup->cursor.index, block_of(zset), place, score);
    }
}

bool zset_set(ZSet *zset, Slice member, double score) {
    ZSetLookup lookup;
    zset_find(zset, member, &lookup);
    zset_put(zset, &lookup, score);
    return !lookup.found;
}

bool zset_delete(ZSet *zset, Slice member) {
    ZSetLookup lookup;
    if (zset_find(zset, member, &lookup)) zset_remove(zset, &lookup.cursor, 1);
    return lookup.found;
}

void zset_remove(ZSet *zset, const ScoredCursor *cursor, size_t count) {
    if (count == 0) return;
    if (undo_is_on()) record_removal(zset, *cursor, count);
    if (count == zset_count(zset)) {
        zset_free(zset);
    } else if (tree_of(zset)) {
        btree_remove(tree_of(zset), cursor, count);
        if (zset_count(zset) < BLOCK_BELOW) change_form(zset);
    } else {
        scored_block_remove(block_of(zset), cursor->index, count);
    }
}

void zset_scan(const ZSet *zset, uint32_t *cursor, ScoredVisitor *visit, void *context) {
    if (tree_of(zset)) {
        btree_scan(tree_of(zset), cursor, visit, context);
        return;
    }
    Scored item;
    for (ScoredCursor at = zset_at(zset, 0); zset_next(&at, &item);) visit(context, &item);
    *cursor = 0;
}

// ---- The descriptor

static void free_value(Value value) { zset_free(&(ZSet){value.root}); }
static size_t count_value(Value value) { return zset_count(&(ZSet){value.root}); }

static Value copy_value(Value value) {
    return value_object(TYPE_ZSET, zset_copy(&(ZSet){value.root}).root);
}

static size_t measure_value(Value value, size_t samples) {
    const BTree *tree = tree_of(&(ZSet){value.root});
    return tree ? btree_memory(tree, samples) : scored_block_memory(value.root);
}

static const char *name_encoding(Value value) {
    return zset_suits_listpack(&(ZSet){value.root}) ? "listpack" : "skiplist";
}

static void prefetch_member(Value value, uint64_t member_hash, PrefetchStage stage) {
    const BTree *tree = tree_of(&(ZSet){value.root});
    if (stage == PREFETCH_ROOT) __builtin_prefetch(value.root);
    else if (tree) btree_prefetch(tree, member_hash, stage);
}

const ValueType zset_type = {
    .name = "zset",
    .records_undo = true,
    .free = free_value,
    .copy = copy_value,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
    .prefetch = prefetch_member,
};
