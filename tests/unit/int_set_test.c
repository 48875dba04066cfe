#include "containers/int_set.h"

#include "base/mem.h"
#include "unit.h"

// The model is a flag for each of CANDIDATES ascending values.
constexpr int CANDIDATES = 30000;

typedef struct Model {
    int64_t values[CANDIDATES];
    bool present[CANDIDATES];
} Model;

// Stretches of every density up to gaps of `gap_bits` bits, and both ends of the range.
static Model *model_new(Rng *rng, unsigned gap_bits) {
    Model *model = mem_zalloc(sizeof *model);
    uint64_t gap = 1;
    int64_t value = -(int64_t)rng_below(rng, (uint64_t)CANDIDATES << gap_bits);
    for (size_t i = 0; i < CANDIDATES; i++) {
        if (rng_below(rng, 2000) == 0) gap = (uint64_t)1 << rng_below(rng, gap_bits + 1);
        model->values[i] = value += 1 + (int64_t)rng_below(rng, gap);
    }
    model->values[0] = INT64_MIN;
    model->values[CANDIDATES - 1] = INT64_MAX;
    return model;
}

static void check_equal(const IntSet *set, const Model *model) {
    int_set_check(set);
    IntSetWalk walk;
    int_set_walk(&walk, set, INT64_MIN);
    size_t rank = 0;
    int64_t member;
    for (size_t i = 0; i < CANDIDATES; i++) {
        int64_t value = model->values[i];
        CHECK(int_set_contains(set, value) == model->present[i]);
        if (i % 16 == 0) CHECK(int_set_rank(set, value) == rank);
        if (!model->present[i]) continue;
        CHECK(int_set_next(&walk, &member) && member == value);
        if (i % 16 == 0) CHECK(int_set_select(set, rank) == value);
        rank++;
    }
    CHECK(!int_set_next(&walk, &member));
    CHECK(int_set_count(set) == rank && int_set_is_empty(set) == (rank == 0));
}

static void change(IntSet *set, Model *model, size_t i, bool present) {
    if (present) CHECK(int_set_add(set, model->values[i]) == !model->present[i]);
    else CHECK(int_set_remove(set, model->values[i]) == model->present[i]);
    model->present[i] = present;
}

SEEDED_TEST(int_set_agrees_with_an_array, rng) {
    static const unsigned percent_added[] = {5, 100, 50, 0, 0, 0, 90, 0};
    for (unsigned gap_bits = 0; gap_bits <= 48; gap_bits += 12) {
        Model *model = model_new(rng, gap_bits);
        IntSet set = {};
        for (size_t round = 0; round < COUNT_OF(percent_added); round++) {
            for (size_t step = 0; step < 2 * CANDIDATES; step++)
                change(&set, model, rng_below(rng, CANDIDATES),
                       rng_below(rng, 100) < percent_added[round]);
            check_equal(&set, model);
        }
        for (size_t i = CANDIDATES; i-- > 0;) change(&set, model, i, true);
        IntSet copy = int_set_copy(&set);
        check_equal(&copy, model);
        int_set_free(&copy);
        for (size_t i = 0; i < CANDIDATES; i++) change(&set, model, i, false);
        check_equal(&set, model);
        mem_free(model);
    }
}

static IntSet filtered(const IntSet *a, const IntSet *b, bool wanted) {
    static int64_t members[CANDIDATES];
    size_t count = int_set_read(a, INT64_MIN, members, CANDIDATES);
    return int_set_from_sorted(members, int_set_filter(b, wanted, members, count));
}

static IntSet intersection(const IntSet *a, const IntSet *b) { return filtered(a, b, true); }
static IntSet difference(const IntSet *a, const IntSet *b) { return filtered(a, b, false); }

SEEDED_TEST(int_set_algebra_agrees_with_logic, rng) {
    static IntSet (*const operations[])(const IntSet *, const IntSet *) = {intersection, difference,
                                                                           int_set_union};
    for (unsigned gap_bits = 0; gap_bits <= 48; gap_bits += 8) {
        Model *model = model_new(rng, gap_bits);
        IntSet a = {}, b = {};
        uint64_t a_one_in = 1 << rng_below(rng, 6), b_one_in = 1 << rng_below(rng, 18);
        for (size_t i = 0; i < CANDIDATES; i++) {
            if (rng_below(rng, a_one_in) == 0) int_set_add(&a, model->values[i]);
            if (rng_below(rng, b_one_in) == 0) int_set_add(&b, model->values[i]);
        }
        for (size_t which = 0; which < COUNT_OF(operations); which++) {
            for (size_t i = 0; i < CANDIDATES; i++) {
                bool in_a = int_set_contains(&a, model->values[i]);
                bool in_b = int_set_contains(&b, model->values[i]);
                model->present[i] = (bool[]){in_a && in_b, in_a && !in_b, in_a || in_b}[which];
            }
            IntSet result = operations[which](&a, &b);
            check_equal(&result, model);
            int_set_free(&result);
        }
        int_set_free(&a);
        int_set_free(&b);
        mem_free(model);
    }
}

static double bytes_per_member(int64_t step) {
    constexpr int COUNT = 100000;
    IntSet set = {};
    for (int64_t i = 0; i < COUNT; i++) int_set_add(&set, i * step);
    double bytes = (double)int_set_memory(&set) / COUNT;
    int_set_free(&set);
    return bytes;
}

TEST(int_set_is_compact_at_every_density) {
    CHECK(bytes_per_member(1) < 0.15 && bytes_per_member(-1) < 0.15);
    CHECK(bytes_per_member(40) < 2.2 && bytes_per_member(-40) < 2.2);
    CHECK(bytes_per_member((int64_t)1 << 45) < 8);
}
