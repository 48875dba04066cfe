#include "types/set_algebra.h"

#include <stdlib.h>

#include "types/set_parts.h"

Set set_from_selection(const SetSelection *selection) {
    Set set = set_from_integers(
        int_set_from_sorted(selection->integers.items, selection->integers.count));
    for (size_t i = 0; i < selection->texts.count; i++) set_add(&set, selection->texts.items[i]);
    return set;
}

void set_selection_free(SetSelection *selection) {
    vector_free(&selection->integers);
    vector_free(&selection->texts);
}

// ---- Intersection and difference: members pass, a batch at a time, through the other sets

constexpr size_t BATCH = INT_SET_BATCH;

typedef struct Sieve {
    const Set *others;
    size_t other_count;
    bool wanted; // Whether a member must be in each of the others, or in none.
    size_t enough;
    SetSelection passed;
} Sieve;

typedef struct Probe {
    Slice text;
    uint64_t hash;
} Probe;

static void prefetch(const Table *table, const Probe *probes, size_t count) {
    // In a small table the other stages cost more than the misses that they hide.
    constexpr size_t SMALL_BUCKET_COUNT = 1024;
    bool is_small = table_bucket_count(table) <= SMALL_BUCKET_COUNT;
    PrefetchStage first = is_small ? PREFETCH_BLOCK : PREFETCH_BUCKET;
    PrefetchStage last = is_small ? PREFETCH_BLOCK : PREFETCH_ENTRY;
    for (PrefetchStage stage = first; stage <= last; stage++)
        for (size_t i = 0; i < count; i++) table_prefetch(table, probes[i].hash, stage);
}

// Like int_set_filter, these two keep at the front what passes `other`, and return how many.
static size_t filter_texts(const Set *other, bool wanted, Probe *probes, size_t count) {
    SetParts parts = set_parts(other);
    prefetch(&parts.texts, probes, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t integer;
        bool is_there = set_parts_holds_as_integer(&parts, probes[i].text, &integer)
                            ? int_set_contains(&parts.integers, integer)
                            : set_parts_has_text(&parts, probes[i].text, probes[i].hash);
        probes[kept] = probes[i];
        kept += is_there == wanted;
    }
    return kept;
}

static size_t filter_integers(const Set *other, bool wanted, int64_t *integers, size_t count) {
    SetParts parts = set_parts(other);
    if (!int_set_is_empty(&parts.integers))
        return int_set_filter(&parts.integers, wanted, integers, count);
    Digits digits[BATCH];
    Probe probes[BATCH];
    for (size_t i = 0; i < count; i++) {
        Slice text = slice_from_int64(&digits[i], integers[i]);
        probes[i] = (Probe){text, keyhash(text)};
    }
    prefetch(&parts.texts, probes, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        integers[kept] = integers[i];
        kept += set_parts_has_text(&parts, probes[i].text, probes[i].hash) == wanted;
    }
    return kept;
}

static bool wants_more(const Sieve *sieve) {
    return set_selection_count(&sieve->passed) < sieve->enough;
}

static void sift_integers(Sieve *sieve, const IntSet *integers) {
    IntSetWalk walk;
    for (int_set_walk(&walk, integers, INT64_MIN); wants_more(sieve) && int_set_refill(&walk);) {
        size_t count = walk.count;
        for (size_t i = 0; count && i < sieve->other_count; i++)
            count = filter_integers(&sieve->others[i], sieve->wanted, walk.batch, count);
        for (size_t i = 0; i < count; i++) vector_push(&sieve->passed.integers, walk.batch[i]);
    }
}

static size_t read_probes(TableWalk *walk, Probe probes[BATCH]) {
    size_t count = 0;
    for (Entry entry; count < BATCH && table_next(walk, &entry); count++)
        probes[count] = (Probe){entry.key, keyhash(entry.key)};
    return count;
}

static void sift_texts(Sieve *sieve, const Table *texts) {
    Probe probes[BATCH];
    TableWalk walk = table_walk(texts);
    for (bool has_more = true; has_more && wants_more(sieve);) {
        size_t count = read_probes(&walk, probes);
        has_more = count == BATCH;
        for (size_t i = 0; count && i < sieve->other_count; i++)
            count = filter_texts(&sieve->others[i], sieve->wanted, probes, count);
        for (size_t i = 0; i < count; i++) vector_push(&sieve->passed.texts, probes[i].text);
    }
}

static SetSelection sift(const Set *source, Sieve sieve) {
    SetParts parts = set_parts(source);
    sift_integers(&sieve, &parts.integers);
    sift_texts(&sieve, &parts.texts);
    return sieve.passed;
}

static int smaller_first(const void *a, const void *b) {
    size_t a_count = set_count(a), b_count = set_count(b);
    return (a_count > b_count) - (a_count < b_count);
}

SetSelection set_intersection(Set *sets, size_t count, size_t enough) {
    qsort(sets, count, sizeof *sets, smaller_first);
    return sift(
        sets,
        (Sieve){.others = sets + 1, .other_count = count - 1, .wanted = true, .enough = enough});
}

static size_t total_count(const Set *sets, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += set_count(&sets[i]);
    return total;
}

SetSelection set_difference(const Set *sets, size_t count) {
    constexpr size_t LOOKUPS_PER_INSERTION = 4;
    Sieve sieve = {.others = sets + 1, .other_count = count - 1, .enough = SIZE_MAX};
    size_t lookups = set_count(sets) * sieve.other_count;
    if (count <= 2 || lookups <= LOOKUPS_PER_INSERTION * total_count(sets + 1, count - 1))
        return sift(sets, sieve);

    // Many small sets are joined first, so that each member of a large one is looked up only once.
    Set joined = set_union(sets + 1, count - 1);
    SetSelection rest =
        sift(sets, (Sieve){.others = &joined, .other_count = 1, .enough = SIZE_MAX});
    set_free(&joined);
    return rest;
}

// ---- Union

bool set_union_listing(const Set *sets, size_t count, SetSelection *listing) {
    constexpr size_t SETS_MAX = 6; // A member is looked up in each set before its own.
    if (count > SETS_MAX) return false;
    for (size_t i = 0; i < count; i++)
        if (set_parts(&sets[i]).integers.root) return false;
    *listing = (SetSelection){};
    for (size_t i = 0; i < count; i++)
        *listing =
            sift(&sets[i],
                 (Sieve){.others = sets, .other_count = i, .enough = SIZE_MAX, .passed = *listing});
    return true;
}

// Merges by halves, so that each member is copied only a logarithmic number of times.
static IntSet join_integers(const Set *sets, size_t count) {
    SetParts first = set_parts(&sets[0]), last = set_parts(&sets[count - 1]);
    if (count == 1) return int_set_copy(&first.integers);
    if (count == 2) return int_set_union(&first.integers, &last.integers);
    IntSet left = join_integers(sets, count / 2);
    IntSet right = join_integers(sets + count / 2, count - count / 2);
    IntSet joined = int_set_union(&left, &right);
    int_set_free(&left);
    int_set_free(&right);
    return joined;
}

Set set_union(const Set *sets, size_t count) {
    // A small result has its members in the order that they come; a large one merges the integers.
    bool merges = total_count(sets, count) > SET_ORDERED_MAX;
    Set joined = merges ? set_from_integers(join_integers(sets, count)) : (Set){};
    for (size_t i = 0; i < count; i++) {
        Set rest = merges ? (Set){set_parts(&sets[i]).texts.root} : sets[i];
        SetWalk walk;
        Slice member;
        for (set_walk(&walk, &rest); set_next(&walk, &member);) set_add(&joined, member);
    }
    return joined;
}

bool set_has_texts(const Set *set) { return set_parts(set).texts.root != nullptr; }
