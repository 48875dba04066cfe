// A member with a score, and places in the order of such pairs: by score, then by member's bytes.
// A score is never NaN.
#pragma once
#include "base/slice.h"

typedef struct Scored {
    Slice member;
    double score;
} Scored;

static inline int scored_compare(const Scored *a, const Scored *b) {
    if (a->score != b->score) return a->score < b->score ? -1 : 1;
    return slice_compare(a->member, b->member);
}

// A gap in the order: just before or just after all that equals `at`.
typedef struct Bound {
    Scored at;
    bool by_score, by_member; // What is compared. With neither, everything equals `at`.
    bool after;
} Bound;

static inline Bound bound_before(Scored at) {
    return (Bound){.at = at, .by_score = true, .by_member = true};
}

static inline Bound bound_at_score(double score, bool after) {
    return (Bound){.at.score = score, .by_score = true, .after = after};
}

// Means something only where all scores are equal.
static inline Bound bound_at_member(Slice member, bool after) {
    return (Bound){.at.member = member, .by_member = true, .after = after};
}

static inline Bound bound_at_edge(bool after) { return (Bound){.after = after}; }

// Whether the score alone tells on which side of the bound a pair is.
static inline bool bound_differs_in_score(const Bound *bound, double score) {
    return bound->by_score && score != bound->at.score;
}

static inline bool scored_precedes(const Scored *item, const Bound *bound) {
    if (bound_differs_in_score(bound, item->score)) return item->score < bound->at.score;
    int order = bound->by_member ? slice_compare(item->member, bound->at.member) : 0;
    return order ? order < 0 : bound->after;
}

typedef void ScoredVisitor(void *context, const Scored *item);
