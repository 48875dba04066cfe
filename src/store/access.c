#include "store/access.h"

#include <stdlib.h>

#include "base/check.h"

Access *access_new(Store *store) {
    Access *access = mem_zalloc_aligned(sizeof *access);
    access->store = store;
    access->tallies = mem_zalloc(store->database_count * sizeof(Tally));
    lock_acquire(&store->gate);
    vector_push(&store->accesses, access);
    access->id = (uint32_t)store->accesses.count;
    lock_release(&store->gate);
    return access;
}

void access_free(Access *access) {
    ASSERT(access->mode == GATE_OUTSIDE);
    vector_free(&access->held);
    mem_free(access->tallies);
    mem_free(access);
}

void access_reserve(Access *access) {
    ASSERT(access_is_exclusive(access) && access->passes_reservations);
    lock_acquire(&access->store->reservation);
    access->store->is_reserved = true;
}

void access_end_reservation(Access *access) {
    ASSERT(access_is_exclusive(access));
    access->store->is_reserved = false;
    lock_release(&access->store->reservation);
}

// Returns true if it had to leave the gate again, and then only once the reservation has ended.
static bool yields_to_reservation(Access *access) {
    if (LIKELY(access->passes_reservations) || !access->store->is_reserved) return false;
    access_leave(access);
    lock_acquire(&access->store->reservation);
    lock_release(&access->store->reservation);
    return true;
}

void access_enter(Access *access) {
    ASSERT(access->mode == GATE_OUTSIDE);
    do {
        lock_acquire(&access->seat);
        access->mode = GATE_SHARED;
    } while (yields_to_reservation(access));
}

// Queuing at every seat before waiting at any lets all the running batches end side by side.
static void take_every_seat(Access *access) {
    Store *store = access->store;
    lock_acquire(&store->gate);
    VECTOR_EACH (&store->accesses, other) (*other)->seat_ticket = lock_queue(&(*other)->seat);
    VECTOR_EACH (&store->accesses, other) lock_await(&(*other)->seat, (*other)->seat_ticket);
    access->mode = GATE_EXCLUSIVE;
}

void access_enter_exclusive(Access *access) {
    ASSERT(access->mode == GATE_OUTSIDE);
    do take_every_seat(access);
    while (yields_to_reservation(access));
}

void access_leave(Access *access) {
    ASSERT(access->mode != GATE_OUTSIDE);
    Store *store = access->store;
    bool exclusive = access_is_exclusive(access);
    access_unlock_all(access);
    access->mode = GATE_OUTSIDE;
    if (!exclusive) {
        lock_release(&access->seat);
        return;
    }
    VECTOR_EACH (&store->accesses, other) lock_release(&(*other)->seat);
    lock_release(&store->gate);
}

static void wait_for(Access *access, uint32_t partition) {
    lock_acquire(&access->store->partitions[partition].lock);
    access_note_held(access, partition);
}

void access_lock(Access *access, uint32_t partition) {
    ASSERT(access->mode == GATE_SHARED && access->held.count == 0);
    wait_for(access, partition);
}

static int compare_partitions(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

void access_lock_all(Access *access, PartitionList *partitions) {
    ASSERT(access->mode == GATE_SHARED && access->held.count == 0);
    if (partitions->count > 1)
        qsort(partitions->items, partitions->count, sizeof(uint32_t), compare_partitions);
    VECTOR_EACH (partitions, partition) {
        if (!access_holds(access, *partition)) wait_for(access, *partition);
    }
}

static void unlock(Partition *partition) {
    atomic_store_explicit(&partition->holder, 0, memory_order_relaxed);
    lock_release(&partition->lock);
}

void access_unlock_newest(Access *access) {
    ASSERT(access->held.count > 0);
    unlock(&access->store->partitions[access->held.items[--access->held.count]]);
}

void access_unlock_all(Access *access) {
    Partition *partitions = access->store->partitions;
    VECTOR_EACH (&access->held, index) unlock(&partitions[*index]);
    access->held.count = 0;
    access->moves++;
}

void access_roam_to(Access *access, uint32_t partition) {
    if (access_is_exclusive(access)) return;
    access_unlock_all(access);
    access_lock(access, partition);
}
