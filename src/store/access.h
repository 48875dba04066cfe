// One thread's way into the store, and the locks that it holds.
//
// Lock rules:
//  1. The order is gate, partitions, journal, mailbox.
//  2. A thread enters the gate, shared, before it locks a partition. Each Access has a seat of its
//     own at the gate, so entering writes no cache line that another thread uses.
//  3. The exclusive gate is every seat at once, and stands for every partition's lock.
//  4. A thread waits for partitions only while it holds none, and then takes them in ascending
//     order. Otherwise it may only try.
//  5. Pointers into a partition are followed only under its lock, and no lock is held across I/O.
#pragma once
#include "store/store.h"

// Counts for one database. An Access has its own, of the changes that it made, so that no counter
// is shared; only the sum over all of them means anything.
typedef struct Tally {
    int64_t keys, expiring;
    int64_t with_due_parts; // Values for which value_due_ms is not NEVER.
    __int128 deadline_sum_ms;
} Tally;

typedef enum { GATE_OUTSIDE, GATE_SHARED, GATE_EXCLUSIVE } GateMode;

typedef VECTOR(uint32_t) PartitionList;

typedef struct Access {
    Store *store;
    uint32_t id;
    GateMode mode;
    bool passes_reservations;
    PartitionList held;
    uint64_t moves; // Rises whenever an entry may have moved, also when locks are released.
    Tally *tallies; // One for each database.
    Lock seat;
    uint32_t seat_ticket; // Of whoever is taking the exclusive gate.
} Access;

// The store owns it. The calling thread must be outside the gate.
Access *access_new(Store *store);
void access_free(Access *access);

void access_enter(Access *access);
void access_enter_exclusive(Access *access);
void access_leave(Access *access); // Releases everything.

// Under the exclusive gate: keeps the store for the caller even while it is outside the gate. Until
// the reservation ends, only those get in that pass reservations.
void access_reserve(Access *access);
void access_end_reservation(Access *access);

// Waits for the partitions, in any order and with repeats. Sorts the list.
void access_lock_all(Access *access, PartitionList *partitions);
void access_lock(Access *access, uint32_t partition);
void access_unlock_all(Access *access);    // Stays inside the gate.
void access_unlock_newest(Access *access); // Nothing in that partition has been used.

static inline bool access_is_exclusive(const Access *access) {
    return access->mode == GATE_EXCLUSIVE;
}

static inline bool access_holds(const Access *access, uint32_t partition) {
    const _Atomic uint32_t *holder = &access->store->partitions[partition].holder;
    return atomic_load_explicit(holder, memory_order_relaxed) == access->id ||
           access_is_exclusive(access);
}

static inline void access_note_held(Access *access, uint32_t partition) {
    _Atomic uint32_t *holder = &access->store->partitions[partition].holder;
    atomic_store_explicit(holder, access->id, memory_order_relaxed);
    vector_push(&access->held, partition);
}

// True if the partition is now held, also if it was before.
static inline bool access_try_lock(Access *access, uint32_t partition) {
    if (access_holds(access, partition)) return true;
    if (!lock_try(&access->store->partitions[partition].lock)) return false;
    access_note_held(access, partition);
    return true;
}

// For commands that visit one partition after another: gives up the previous one and waits for
// this one. Under the exclusive gate there is nothing to do.
void access_roam_to(Access *access, uint32_t partition);
