#include "types/set.h"

#include <stdio.h>

#include "types/set_algebra.h"
#include "unit.h"

// Candidates below INTEGERS are integers, spread over the whole range and with close neighbours.
constexpr int INTEGERS = 2000;
constexpr int CANDIDATES = 3000;
#define SPACING (INT64_MAX / (INTEGERS / 4))

typedef struct Model {
    Set set;
    bool present[CANDIDATES];
} Model;

static Slice member_of(Digits *digits, int64_t i) {
    if (i < INTEGERS) return slice_from_int64(digits, (i / 2 - INTEGERS / 4) * SPACING + i % 2);
    return (Slice){digits->text, snprintf(digits->text, sizeof digits->text, "+%d", (int)i)};
}

static size_t index_of(Slice member) {
    int64_t value;
    if (slice_to_int64(member, &value)) {
        int64_t is_second = value % SPACING != 0;
        return ((value - is_second) / SPACING + INTEGERS / 4) * 2 + is_second;
    }
    CHECK(slice_to_int64(slice_from(member, 1), &value));
    return value;
}

static void count_visit(void *visits, Slice member) { ((int *)visits)[index_of(member)]++; }

static void change(Model *model, size_t i, bool present) {
    Digits digits;
    Slice member = member_of(&digits, i);
    CHECK(set_contains(&model->set, member) == model->present[i]);
    if (present) CHECK(set_add(&model->set, member) == !model->present[i]);
    else CHECK(set_remove(&model->set, member) == model->present[i]);
    model->present[i] = present;
}

// A run of changes of one kind, so that a set passes through every form.
static void change_many(Model *model, Rng *rng) {
    size_t first = rng_below(rng, 4) ? 0 : INTEGERS,
           end = rng_below(rng, 3) ? INTEGERS : CANDIDATES;
    if (first == end) end = CANDIDATES;
    bool present = rng_below(rng, 3);
    if (!present && rng_below(rng, 2)) {
        for (size_t i = first; i < end; i++) change(model, i, false);
        return;
    }
    for (size_t steps = (size_t)1 << rng_below(rng, 12); steps; steps--)
        change(model, first + rng_below(rng, end - first), present);
}

static void check_equal(const Set *set, const bool *present) {
    set_check(set);
    int visits[CANDIDATES] = {};
    SetWalk walk;
    Slice member;
    size_t count = 0;
    for (set_walk(&walk, set); set_next(&walk, &member); count++) count_visit(visits, member);
    for (size_t i = 0; i < CANDIDATES; i++) CHECK(visits[i] == present[i]);
    CHECK(set_count(set) == count && !set->root == !count);
}

SEEDED_TEST(set_agrees_with_an_array, rng) {
    Model model = {};
    for (int round = 0; round < 300; round++) {
        change_many(&model, rng);
        Set copy = set_of(set_type.copy(set_value(model.set)));
        check_equal(&copy, model.present);
        set_free(&copy);
    }
    set_free(&model.set);
}

SEEDED_TEST(set_scan_meets_what_stays, rng) {
    Model model = {};
    for (int round = 0; round < 200; round++) {
        change_many(&model, rng);
        bool stayed[CANDIDATES], is_still = round % 2;
        memcpy(stayed, model.present, sizeof stayed);
        int visits[CANDIDATES] = {};
        for (uint64_t cursor = 0;
             (cursor = set_scan(&model.set, cursor, 25, count_visit, visits));) {
            CHECK(cursor < (uint64_t)1 << 53);
            if (is_still || rng_below(rng, 30)) continue;
            change_many(&model, rng);
            for (size_t i = 0; i < CANDIDATES; i++) stayed[i] &= model.present[i];
        }
        for (size_t i = 0; i < CANDIDATES; i++)
            CHECK(is_still ? visits[i] == stayed[i] : visits[i] >= stayed[i]);
    }
    set_free(&model.set);
}

SEEDED_TEST(set_samples_are_distinct_and_fair, rng) {
    constexpr int EXPECTED = 100;
    Model model = {};
    for (size_t i = 0; i < CANDIDATES; i++) change(&model, i, true);
    for (size_t count = 100; count <= 1000; count *= 10) {
        int total[CANDIDATES] = {};
        for (size_t round = 0; round < EXPECTED * CANDIDATES / count; round++) {
            int visits[CANDIDATES] = {};
            size_t distinct = 0;
            set_sample(&model.set, rng, count, count_visit, visits);
            for (size_t i = 0; i < CANDIDATES; i++)
                total[i] += visits[i], distinct += visits[i] == 1;
            CHECK(distinct == count);
        }
        double chi_squared = 0;
        for (size_t i = 0; i < CANDIDATES; i++)
            chi_squared += (double)(total[i] - EXPECTED) * (total[i] - EXPECTED) / EXPECTED;
        CHECK(chi_squared < 1.2 * CANDIDATES); // Nearly eight standard deviations above its mean.
    }
    set_free(&model.set);
}

static void check_selection(SetSelection selection, const bool *present) {
    Set set = set_from_selection(&selection);
    CHECK(set_count(&set) == set_selection_count(&selection));
    check_equal(&set, present);
    set_free(&set);
    set_selection_free(&selection);
}

SEEDED_TEST(set_algebra_agrees_with_logic, rng) {
    constexpr int SETS = 5;
    Model models[SETS] = {};
    for (int round = 0; round < 200; round++) {
        change_many(&models[round % SETS], rng);
        Set sets[SETS];
        bool in_all[CANDIDATES] = {}, in_any[CANDIDATES] = {}, in_first_alone[CANDIDATES] = {};
        size_t count = 1 + rng_below(rng, SETS);
        for (size_t k = 0; k < count; k++) {
            const Model *model = &models[rng_below(rng, SETS)];
            sets[k] = model->set;
            for (size_t i = 0; i < CANDIDATES; i++) {
                in_all[i] = (k == 0 || in_all[i]) && model->present[i];
                in_any[i] = in_any[i] || model->present[i];
                in_first_alone[i] = k ? in_first_alone[i] && !model->present[i] : model->present[i];
            }
        }
        Set joined = set_union(sets, count);
        check_equal(&joined, in_any);
        set_free(&joined);
        SetSelection listing;
        if (set_union_listing(sets, count, &listing)) check_selection(listing, in_any);
        check_selection(set_difference(sets, count), in_first_alone);
        check_selection(set_intersection(sets, count, SIZE_MAX), in_all);
    }
    for (size_t k = 0; k < SETS; k++) set_free(&models[k].set);
}
