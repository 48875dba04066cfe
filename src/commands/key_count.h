// Counts the keys that clients have an interest in, for INFO. A queue of interests is for a name,
// so it may stand for one key in each database.
#pragma once
#include "base/mem.h"
#include "store/interest.h"

typedef struct KeyCount {
    int64_t keys;
    const void **last_counted; // For each database: the name that was last counted in it.
} KeyCount;

static inline KeyCount key_count_begin(const Store *store) {
    return (KeyCount){.last_counted = mem_zalloc(store->databases_used * sizeof(void *))};
}

// Any address stands for `name`. The interests in one name are added one after another.
static inline void key_count_add(KeyCount *count, const Interest *interest, const void *name) {
    count->keys += count->last_counted[interest->db] != name;
    count->last_counted[interest->db] = name;
}

static inline int64_t key_count_end(KeyCount *count) {
    mem_free(count->last_counted);
    return count->keys;
}
