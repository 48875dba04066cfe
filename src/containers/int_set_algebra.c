// Intersection, difference and union. Each lists its result in order and packs it once.
#include "base/vector.h"
#include "containers/int_set.h"

typedef VECTOR(int64_t) Members;

static IntSet pack(Members *members) {
    IntSet set = int_set_from_sorted(members->items, members->count);
    vector_free(members);
    return set;
}

// The members of `source` whose membership of `other` is `wanted`.
static IntSet filtered(const IntSet *source, const IntSet *other, bool wanted) {
    Members members = {0};
    IntSetWalk walk;
    for (int_set_walk(&walk, source, INT64_MIN); int_set_refill(&walk);) {
        size_t kept = int_set_filter(other, wanted, walk.batch, walk.count);
        for (size_t i = 0; i < kept; i++) vector_push(&members, walk.batch[i]);
    }
    return pack(&members);
}

IntSet int_set_intersection(const IntSet *a, const IntSet *b) {
    return int_set_count(a) <= int_set_count(b) ? filtered(a, b, true) : filtered(b, a, true);
}

IntSet int_set_difference(const IntSet *a, const IntSet *b) { return filtered(a, b, false); }

IntSet int_set_union(const IntSet *a, const IntSet *b) {
    Members members = {0};
    vector_reserve(&members, int_set_count(a) + int_set_count(b));
    IntSetWalk left_walk, right_walk;
    int_set_walk(&left_walk, a, INT64_MIN);
    int_set_walk(&right_walk, b, INT64_MIN);
    int64_t left = 0, right = 0;
    bool has_left = int_set_next(&left_walk, &left), has_right = int_set_next(&right_walk, &right);
    while (has_left || has_right) {
        int64_t least = !has_right || (has_left && left < right) ? left : right;
        vector_push(&members, least);
        if (has_left && left == least) has_left = int_set_next(&left_walk, &left);
        if (has_right && right == least) has_right = int_set_next(&right_walk, &right);
    }
    return pack(&members);
}
