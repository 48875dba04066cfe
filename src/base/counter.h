// A figure that one thread at a time writes and any thread may read. It costs what a plain integer
// costs and orders nothing, so it serves statistics and hints.
#pragma once
#include <stdatomic.h>
#include <stdint.h>

typedef struct Counter {
    _Atomic int64_t value;
} Counter;

static inline int64_t counter_get(const Counter *counter) {
    return atomic_load_explicit(&counter->value, memory_order_relaxed);
}

static inline void counter_set(Counter *counter, int64_t value) {
    atomic_store_explicit(&counter->value, value, memory_order_relaxed);
}

static inline void counter_add(Counter *counter, int64_t delta) {
    counter_set(counter, counter_get(counter) + delta);
}
