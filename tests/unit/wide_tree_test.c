#include "containers/wide_tree.h"

#include "unit.h"

constexpr int KEYS = 5000; // Enough for three levels.

// Both halves of the key take part in the order.
static Wide key_of(size_t number) { return wide_of(number / 7, number % 7 * (UINT64_MAX / 6)); }

// The nearest present key from `number` on, going by `step`.
static bool *nearest(bool *present, ptrdiff_t number, ptrdiff_t step) {
    for (; number >= 0 && number < KEYS; number += step)
        if (present[number]) return &present[number];
    return nullptr;
}

static void check_lookups(const WideTree *tree, bool *present, ptrdiff_t number) {
    Wide key = key_of((size_t)number);
    CHECK(wide_tree_get(tree, key) == (present[number] ? &present[number] : nullptr));
    CHECK(wide_tree_floor(tree, key) == nearest(present, number, -1));
    CHECK(wide_tree_ceiling(tree, key) == nearest(present, number, 1));
    CHECK(wide_tree_before(tree, key) == nearest(present, number - 1, -1));
    CHECK(wide_tree_after(tree, key) == nearest(present, number + 1, 1));
    CHECK(wide_tree_first(tree) == nearest(present, 0, 1));
    CHECK(wide_tree_last(tree) == nearest(present, KEYS - 1, -1));
}

SEEDED_TEST(wide_tree_agrees_with_an_array, rng) {
    bool present[KEYS] = {};
    size_t count = 0;
    WideTree tree = {};
    // Each round adds or removes most keys, in rising, falling or random order.
    for (size_t round = 0; round < 24; round++) {
        uint64_t order = rng_below(rng, 3), exceptions = rng_below(rng, 3) * 10;
        for (size_t step = 0; step < KEYS; step++) {
            size_t i = order == 0 ? step : order == 1 ? KEYS - 1 - step : rng_below(rng, KEYS);
            bool wanted = (round % 2 == 0) != (rng_below(rng, 100) < exceptions);
            if (wanted) wide_tree_put(&tree, key_of(i), &present[i]);
            else if (present[i]) wide_tree_remove(&tree, key_of(i));
            count = count + wanted - present[i];
            present[i] = wanted;
            CHECK(tree.count == count);
            if (step % 16 == 0) check_lookups(&tree, present, (ptrdiff_t)rng_below(rng, KEYS));
            if (step % 256 == 0) wide_tree_check(&tree);
        }
    }
    wide_tree_free(&tree, nullptr);
}

TEST(wide_tree_holds_the_lowest_and_highest_keys) {
    int low, high;
    WideTree tree = {};
    wide_tree_put(&tree, WIDE_MAX, &high);
    wide_tree_put(&tree, 0, &low);
    CHECK(wide_tree_after(&tree, 0) == &high && !wide_tree_after(&tree, WIDE_MAX));
    CHECK(wide_tree_before(&tree, WIDE_MAX) == &low && !wide_tree_before(&tree, 0));
    wide_tree_remove(&tree, 0);
    wide_tree_remove(&tree, WIDE_MAX);
    CHECK(!tree.root && wide_tree_memory(&tree) == 0);
}
