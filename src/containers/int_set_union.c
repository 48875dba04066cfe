#include "base/vector.h"
#include "containers/int_set.h"

// Lists the result in order and packs it once.
IntSet int_set_union(const IntSet *a, const IntSet *b) {
    VECTOR(int64_t) members = {};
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
    IntSet joined = int_set_from_sorted(members.items, members.count);
    vector_free(&members);
    return joined;
}
