#include "containers/min_tree.h"

#include "base/clock.h"
#include "unit.h"

SEEDED_TEST(min_tree_agrees_with_an_array, rng) {
    constexpr int LEAVES_MAX = 700;
    int64_t model[LEAVES_MAX] = {NEVER};
    MinTree *tree = min_tree_new(nullptr, 1);
    for (int step = 0; step < 30000; step++) {
        if (step % 300 == 299) {
            size_t count = 1 + (rng_below(rng, LEAVES_MAX) >> rng_below(rng, 8));
            for (size_t i = tree->leaf_count; i < count; i++) model[i] = NEVER;
            MinTree *resized = min_tree_new(tree, count);
            min_tree_free(tree);
            tree = resized;
        }
        size_t leaf = step % 2 ? min_tree_find_min(tree) : rng_below(rng, tree->leaf_count);
        int64_t time = rng_below(rng, 4) ? (int64_t)rng_below(rng, 1000) : NEVER;
        if (rng_below(rng, 2)) {
            min_tree_set(tree, leaf, model[leaf] = time);
        } else {
            min_tree_lower(tree, leaf, time);
            model[leaf] = MIN(model[leaf], time);
        }
        int64_t earliest = NEVER;
        for (size_t i = 0; i < tree->leaf_count; i++) earliest = MIN(earliest, model[i]);
        CHECK(min_tree_min(tree) == earliest && model[min_tree_find_min(tree)] == earliest);
    }
    min_tree_free(tree);
}
