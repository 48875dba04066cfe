// The bookkeeping for a fair random choice of distinct members from any collection.
//
// A few members are best picked at random, skipping repeats; a large share is best taken during one
// walk. A Draw says which way suits, and which members to take.
#pragma once
#include "base/rng.h"
#include "containers/int_set.h"

typedef struct Draw {
    Rng *rng;
    size_t wanted, unseen;
    IntSet taken;
} Draw;

static inline Draw draw_new(Rng *rng, size_t wanted, size_t population) {
    return (Draw){
        .rng = rng, .wanted = wanted < population ? wanted : population, .unseen = population};
}

static inline void draw_free(Draw *draw) { int_set_free(&draw->taken); }

// A random pick costs about as much as ten steps of a walk.
static inline bool draw_suits_walk(const Draw *draw) { return draw->wanted > draw->unseen / 10; }

// Whether to take the next member of a walk.
static inline bool draw_takes_next(Draw *draw) {
    bool takes = rng_below(draw->rng, draw->unseen--) < draw->wanted;
    draw->wanted -= takes;
    return takes;
}

// Whether to take a member picked at random. `identity` is any number that it alone has.
static inline bool draw_takes_pick(Draw *draw, int64_t identity) {
    bool takes = int_set_add(&draw->taken, identity);
    draw->wanted -= takes;
    return takes;
}
