#include "types/zset.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "unit.h"

constexpr int MEMBERS = 4000;
constexpr int TEXT_MAX = 300;

// The model: every possible member, and the score of those that are present.
typedef struct Model {
    char texts[MEMBERS][TEXT_MAX];
    Scored rows[MEMBERS];
    bool present[MEMBERS];
    Scored sorted[MEMBERS]; // Filled in by sort_model.
    size_t count;
} Model;

static Model *model_new(bool long_members) {
    Model *model = mem_zalloc(sizeof *model);
    for (size_t i = 0; i < MEMBERS; i++) {
        size_t size = (size_t)snprintf(model->texts[i], TEXT_MAX, "%zu", i);
        model->rows[i].member =
            (Slice){model->texts[i], long_members ? MAX(i % TEXT_MAX, 5) : size};
    }
    return model;
}

// For a member that points into the model.
static size_t number_of(Slice member) { return strtoul(member.data, nullptr, 10); }

static int compare(const void *a, const void *b) { return scored_compare(a, b); }

static void sort_model(Model *model) {
    model->count = 0;
    for (size_t i = 0; i < MEMBERS; i++)
        if (model->present[i]) model->sorted[model->count++] = model->rows[i];
    qsort(model->sorted, model->count, sizeof(Scored), compare);
}

static double draw_score(Rng *rng, uint64_t spread) {
    static const double odd[] = {INFINITY, -INFINITY, 0x1p62, -0x1p62, 0x1p63, 1e-300, -0.0};
    if (spread > 1 && rng_below(rng, 50) == 0) return odd[rng_below(rng, COUNT_OF(odd))];
    return (double)rng_below(rng, spread) / -2;
}

static void check_bounds(const ZSet *zset, const Model *model, Rng *rng, uint64_t spread) {
    for (int i = 0; i < 8; i++) {
        Slice member = model->rows[rng_below(rng, MEMBERS)].member;
        bool after = rng_below(rng, 2);
        Bound bound = spread == 1 && i % 2 ? bound_at_member(member, after)
                                           : bound_at_score(draw_score(rng, spread), after);
        size_t rank = 0;
        while (rank < model->count && scored_precedes(&model->sorted[rank], &bound)) rank++;
        ScoredCursor cursor = zset_seek(zset, &bound);
        CHECK(zset_rank(&cursor) == rank);
    }
}

static void check_same(const ZSet *zset, const Model *model) {
    zset_check(zset);
    CHECK(zset_count(zset) == model->count);
    ScoredCursor forward = zset_at(zset, 0), backward = zset_at(zset, model->count);
    Scored item;
    for (size_t i = 0; i < model->count; i++) {
        CHECK(zset_next(&forward, &item) && compare(&item, &model->sorted[i]) == 0);
        CHECK(zset_previous(&backward, &item));
        CHECK(compare(&item, &model->sorted[model->count - 1 - i]) == 0);
    }
    CHECK(!zset_next(&forward, &item) && !zset_previous(&backward, &item));
}

static void change_one(ZSet *zset, Model *model, size_t i, bool present, double score) {
    Scored *row = &model->rows[i];
    double found;
    CHECK(zset_score(zset, row->member, &found) == model->present[i]);
    if (model->present[i]) CHECK(found == row->score);
    if (present) CHECK(zset_set(zset, row->member, score) == !model->present[i]);
    else CHECK(zset_delete(zset, row->member) == model->present[i]);
    model->present[i] = present;
    row->score = score;
}

static void remove_range(ZSet *zset, Model *model, Rng *rng) {
    size_t first = rng_below(rng, model->count + 1);
    size_t count = rng_below(rng, model->count - first + 1);
    ScoredCursor cursor = zset_at(zset, first);
    zset_remove(zset, &cursor, count);
    for (size_t i = first; i < first + count; i++)
        model->present[number_of(model->sorted[i].member)] = false;
}

// Grows the set through every form and shrinks it back, twice.
static void follow_model(Rng *rng, uint64_t spread, bool long_members) {
    Model *model = model_new(long_members);
    ZSet zset = {};
    for (int round = 0; round < 120; round++) {
        bool growing = round % 60 < 30;
        for (size_t steps = 20 + model->count / 2; steps > 0; steps--) {
            bool present = rng_below(rng, 10) < (growing ? 8 : 1);
            size_t i = rng_below(rng, MEMBERS);
            if (model->count > 0 && rng_below(rng, 10) < (growing ? 3 : 9))
                i = number_of(model->sorted[rng_below(rng, model->count)].member);
            change_one(&zset, model, i, present, draw_score(rng, spread));
        }
        sort_model(model);
        if (!growing && round % 4 == 0) remove_range(&zset, model, rng);
        sort_model(model);
        check_same(&zset, model);
        check_bounds(&zset, model, rng, spread);
        if (round % 10 != 9) continue;
        ZSet twin =
            round % 20 == 9 ? zset_copy(&zset) : zset_from_sorted(model->sorted, model->count);
        zset_free(&zset);
        zset = twin;
    }
    zset_free(&zset);
    mem_free(model);
}

SEEDED_TEST(zset_agrees_with_a_sorted_array, rng) { follow_model(rng, 1000000, false); }
SEEDED_TEST(zset_agrees_with_many_ties_and_long_members, rng) { follow_model(rng, 20, true); }
SEEDED_TEST(zset_agrees_with_equal_scores, rng) { follow_model(rng, 1, false); }

static void add_number(ZSet *zset, int64_t number, double score) {
    CHECK(zset_set(zset, slice_from_int64(&(Digits){}, number), score));
}

// Enough members for four levels, and for some to share a fingerprint in the index.
SEEDED_TEST(zset_stays_whole_when_large, rng) {
    constexpr int COUNT = 200000;
    ZSet zset = {};
    for (int64_t i = 0; i < COUNT; i++) add_number(&zset, i, (double)(i % 2 ? i : -i));
    zset_check(&zset);
    while (zset_count(&zset) > 0) {
        size_t left = zset_count(&zset), first = rng_below(rng, left);
        size_t wanted = 1 + rng_below(rng, 3000);
        ScoredCursor cursor = zset_at(&zset, first);
        zset_remove(&zset, &cursor, MIN(wanted, left - first));
        if (left < COUNT / 10) zset_check(&zset);
    }
    CHECK(!zset.root);
}

static void mark_seen(void *seen, const Scored *item) {
    if (item->score >= 0) ((bool *)seen)[(size_t)item->score] = true;
}

SEEDED_TEST(zset_scan_meets_each_member_that_stays, rng) {
    constexpr int STAYING = 600;
    bool seen[STAYING] = {};
    ZSet zset = {};
    for (int64_t i = 0; i < STAYING; i++) add_number(&zset, i, (double)i);
    uint32_t cursor = 0;
    int64_t passing = STAYING;
    do {
        zset_scan(&zset, &cursor, mark_seen, seen);
        for (int i = 0; i < 40; i++) add_number(&zset, passing++, -1);
        ScoredCursor start = zset_at(&zset, 0);
        if (rng_below(rng, 20) == 0) zset_remove(&zset, &start, zset_count(&zset) - STAYING);
    } while (cursor != 0);
    for (size_t i = 0; i < STAYING; i++) CHECK(seen[i]);
    zset_free(&zset);
}
