// A pin keeps a value unchanged and alive, so that a thread can read it without any lock. Commands
// go on reading it; one that would change it is parked, or else changes a copy; freeing is put off.
//
// A mark on a key's name says what is going on with that key, and so which commands are parked
// until it is over. Marks only save work and keep turns fair: the pins alone keep values safe.
//
// Threads: Whoever pins holds the partition of the value's key. Anyone may do the rest, and nobody
//          waits here.
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "types/type.h"

typedef enum {
    MARK_READ,     // A heavy command is reading the key's value.
    MARK_RESERVED, // It will have to start again if the key changes in any way.
    MARK_WANTED,   // A writer is parked for it, and goes before further heavy commands.
    MARK_KINDS,
} Mark;

// How often each 64-bit number has been added.
typedef struct PinCounts {
    Table table;
    _Atomic uint32_t near[256]; // Entries by their hash, so that most lookups take no lock.
} PinCounts;

typedef struct Pins {
    _Atomic size_t count;  // Of values and marks.
    pthread_mutex_t mutex; // Comes after every other lock.
    bool has_turned_away;
    PinCounts values; // By address. The count is negative once the value is adopted.
    PinCounts marks;
} Pins;

void pins_init(Pins *pins);
void pins_destroy(Pins *pins);

// A value is a heap string or an object, and may be pinned several times over.
void pins_add(Pins *pins, Value value);
[[nodiscard]] bool pins_release(Pins *pins, Value value); // True if the caller is now to free it.
void pins_remove(Pins *pins, Value value);                // The same, but frees it itself.

static inline bool pins_exist(const Pins *pins) {
    return atomic_load_explicit(&pins->count, memory_order_acquire) > 0;
}

// These accept a value of any form.
bool pins_hold(Pins *pins, Value value);
bool pins_adopt(Pins *pins, Value value); // True if pinned: the last pin then frees it.

// The number under which a key is marked.
static inline uint64_t pins_name(uint32_t db, uint64_t hash) {
    return hash + (uint64_t)db * MARK_KINDS;
}

void pins_mark(Pins *pins, Mark mark, uint64_t name);
bool pins_unmark(Pins *pins, Mark mark, uint64_t name); // True if it was the last.
bool pins_is_marked(Pins *pins, Mark mark, uint64_t name);

// Whether a pin or a mark has been in anyone's way since the last call. Whoever has removed some
// asks this, and if so wakes the parked commands.
bool pins_have_turned_away(Pins *pins);
