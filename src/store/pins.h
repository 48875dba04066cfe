// A pin keeps a large value unchanged and alive, so that a thread can read it without any lock.
// Commands go on reading it; one that would change it waits; freeing it is put off.
//
// Threads: Whoever pins holds the partition of the value's key. Whoever is to unpin must get there
//          without the gate or a partition, since a writer may be waiting with those.
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "types/type.h"

// A value is a heap string or an object, and may be pinned several times over.
typedef struct Pins {
    _Atomic size_t count;
    pthread_mutex_t mutex; // Comes after every other lock.
    pthread_cond_t released;
    Table values; // From address to the number of pins, which is negative once it is adopted.
} Pins;

void pins_init(Pins *pins);
void pins_destroy(Pins *pins);

void pins_add(Pins *pins, Value value);
void pins_remove(Pins *pins, Value value);

static inline bool pins_exist(const Pins *pins) {
    return atomic_load_explicit(&pins->count, memory_order_acquire) > 0;
}

// These accept a value of any form.
bool pins_hold(Pins *pins, Value value);
void pins_await(Pins *pins, Value value);
bool pins_adopt(Pins *pins, Value value); // If it is pinned, removing its last pin will free it.
