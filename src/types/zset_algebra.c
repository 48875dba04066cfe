#include "types/zset_algebra.h"

#include <math.h>
#include <stdlib.h>

#include "types/set.h"

static bool is_set(const ZInput *input) { return input->value.type == TYPE_SET; }

static ZSet zset_of(const ZInput *input) {
    return (ZSet){input->value.type == TYPE_ZSET ? input->value.root : nullptr};
}

static size_t input_count(const ZInput *input) {
    return input->value.form == VALUE_NONE ? 0 : value_type(input->value)->count(input->value);
}

static bool input_score(const ZInput *input, Slice member, double *score) {
    ZSet zset = zset_of(input);
    *score = 1;
    if (is_set(input)) return set_contains(&(Set){input->value.root}, member);
    return zset_score(&zset, member, score);
}

typedef struct InputWalk {
    bool is_set;
    SetWalk set;
    ScoredCursor cursor;
} InputWalk;

static void input_walk(InputWalk *walk, const ZInput *input) {
    ZSet zset = zset_of(input);
    walk->is_set = is_set(input);
    if (walk->is_set) set_walk(&walk->set, &(Set){input->value.root});
    else walk->cursor = zset_at(&zset, 0);
}

static bool input_next(InputWalk *walk, Scored *item) {
    item->score = 1;
    return walk->is_set ? set_next(&walk->set, &item->member) : zset_next(&walk->cursor, item);
}

static int compare_scored(const void *a, const void *b) { return scored_compare(a, b); }

void scored_sort(Scored *items, size_t count) {
    size_t in_order = 1;
    while (in_order < count && scored_compare(&items[in_order - 1], &items[in_order]) < 0)
        in_order++;
    if (in_order < count) qsort(items, count, sizeof *items, compare_scored);
}

static int compare_sizes(const void *left, const void *right) {
    const ZInput *a = left, *b = right;
    if (input_count(a) != input_count(b)) return input_count(a) < input_count(b) ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

// An intersection is quickest from the smallest input. Redis adds scores in this order for a union
// too, and the order shows in the last digit of a sum.
static void smallest_first(ZInput *inputs, size_t count) {
    qsort(inputs, count, sizeof *inputs, compare_sizes);
}

// As in Redis, zero times infinity and a sum of opposite infinities are zero.
static double or_zero(double score) { return isnan(score) ? 0 : score; }

static double weighted(const ZInput *input, double score, Aggregate aggregate) {
    return aggregate == AGGREGATE_COUNT ? input->weight : input->weight * score;
}

static double combine(double total, double score, Aggregate aggregate) {
    if (aggregate == AGGREGATE_MIN) return score < total ? score : total;
    if (aggregate == AGGREGATE_MAX) return score > total ? score : total;
    return or_zero(total + score);
}

// For a member of `source`. A set prints an integer into its walk, where the next step replaces it.
static void keep(ZResult *result, const ZInput *source, Scored item) {
    if (is_set(source) && item.member.size <= sizeof(Digits)) {
        if (!result->numbers) result->numbers = mem_alloc(input_count(source) * sizeof(Digits));
        char *text = result->numbers[result->members.count].text;
        bytes_copy(text, item.member.data, item.member.size);
        item.member.data = text;
    }
    vector_push(&result->members, item);
}

// Whether all inputs have this member of the first. If so, its score becomes the aggregate.
static bool is_in_all(const ZInput *inputs, size_t count, Aggregate aggregate, Scored *item) {
    item->score = or_zero(weighted(&inputs[0], item->score, aggregate));
    for (size_t i = 1; i < count; i++) {
        double score;
        if (!input_score(&inputs[i], item->member, &score)) return false;
        item->score = combine(item->score, weighted(&inputs[i], score, aggregate), aggregate);
    }
    return true;
}

ZResult zset_intersection(ZInput *inputs, size_t count, Aggregate aggregate) {
    smallest_first(inputs, count);
    ZResult result = {};
    InputWalk walk;
    Scored item;
    for (input_walk(&walk, &inputs[0]); input_next(&walk, &item);)
        if (is_in_all(inputs, count, aggregate, &item)) keep(&result, &inputs[0], item);
    scored_sort(result.members.items, result.members.count);
    return result;
}

size_t zset_intersection_count(ZInput *inputs, size_t count, size_t limit) {
    smallest_first(inputs, count);
    size_t found = 0;
    InputWalk walk;
    Scored item;
    for (input_walk(&walk, &inputs[0]); found < limit && input_next(&walk, &item);)
        found += is_in_all(inputs, count, AGGREGATE_SUM, &item);
    return found;
}

static double total_of(const Entry *entry) {
    double total;
    memcpy(&total, entry->value.data, sizeof total);
    return total;
}

static void add_to_total(Table *totals, Slice member, double score, Aggregate aggregate) {
    uint64_t hash = keyhash(member);
    Spot spot;
    Entry entry;
    bool found = table_find(totals, member, hash, &spot, &entry);
    if (found) score = combine(total_of(&entry), score, aggregate);
    entry =
        (Entry){member, value_packed((Slice){(const char *)&score, sizeof score}), NEVER, false};
    if (found) table_update(totals, &spot, &entry);
    else table_insert(totals, (TableShape){}, hash, &entry, 0);
}

static Table sum_up(const ZInput *inputs, size_t count, Aggregate aggregate) {
    Table totals = {};
    InputWalk walk;
    Scored item;
    for (const ZInput *input = inputs; input < inputs + count; input++) {
        for (input_walk(&walk, input); input_next(&walk, &item);) {
            double score = or_zero(weighted(input, item.score, aggregate));
            add_to_total(&totals, item.member, score, aggregate);
        }
    }
    return totals;
}

ZResult zset_union(ZInput *inputs, size_t count, Aggregate aggregate) {
    smallest_first(inputs, count);
    bool all_but_one_empty = count == 1 || input_count(&inputs[count - 2]) == 0;
    if (all_but_one_empty) return zset_intersection(&inputs[count - 1], 1, aggregate);

    ZResult result = {.totals = sum_up(inputs, count, aggregate)};
    vector_reserve(&result.members, table_count(&result.totals));
    Entry entry;
    for (TableWalk walk = table_walk(&result.totals); table_next(&walk, &entry);)
        vector_push(&result.members, (Scored){entry.key, total_of(&entry)});
    scored_sort(result.members.items, result.members.count);
    return result;
}

static bool is_in_any(const ZInput *inputs, size_t count, Slice member) {
    for (size_t i = 0; i < count; i++)
        if (input_score(&inputs[i], member, &(double){})) return true;
    return false;
}

// Many small inputs are cheaper to merge first than to ask one by one about every member.
static bool is_worth_merging(const ZInput *others, size_t count, size_t members_to_ask) {
    constexpr size_t LOOKUPS_PER_INSERT = 3;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += input_count(&others[i]);
    return LOOKUPS_PER_INSERT * total + members_to_ask < members_to_ask * count;
}

ZResult zset_difference(const ZInput *inputs, size_t count) {
    const ZInput *others = inputs + 1;
    bool merges = is_worth_merging(others, count - 1, input_count(&inputs[0]));
    Table merged = sum_up(others, merges ? count - 1 : 0, AGGREGATE_COUNT);
    ZResult result = {};
    InputWalk walk;
    Scored item;
    for (input_walk(&walk, &inputs[0]); input_next(&walk, &item);) {
        bool is_excluded =
            merges ? table_find(&merged, item.member, keyhash(item.member), &(Spot){}, &(Entry){})
                   : is_in_any(others, count - 1, item.member);
        if (!is_excluded) keep(&result, &inputs[0], item);
    }
    table_free(&merged, nullptr);
    scored_sort(result.members.items, result.members.count);
    return result;
}

void zresult_free(ZResult *result) {
    vector_free(&result->members);
    mem_free(result->numbers);
    table_free(&result->totals, nullptr);
}
