// A fair lock of twelve bytes for short critical sections. A zeroed Lock is free.
//
// Waiters are served in order of arrival and lock_try never overtakes them, so a thread that takes
// a hot lock again and again cannot starve the others, as it can with a pthread mutex.
#pragma once
#include <stdatomic.h>
#include <stdint.h>

#include "base/macros.h"

typedef struct Lock {
    _Atomic uint32_t next_ticket, now_serving, sleepers;
} Lock;

void lock_wait(Lock *lock, uint32_t ticket);
void lock_wake(Lock *lock, uint32_t ticket);

static inline bool lock_try(Lock *lock) {
    uint32_t ticket = atomic_load_explicit(&lock->now_serving, memory_order_acquire);
    return atomic_compare_exchange_strong(&lock->next_ticket, &ticket, ticket + 1);
}

// The two halves of lock_acquire, for queuing at several locks at once.
static inline uint32_t lock_queue(Lock *lock) { return atomic_fetch_add(&lock->next_ticket, 1); }

static inline void lock_await(Lock *lock, uint32_t ticket) {
    if (UNLIKELY(atomic_load(&lock->now_serving) != ticket)) lock_wait(lock, ticket);
}

static inline void lock_acquire(Lock *lock) { lock_await(lock, lock_queue(lock)); }

static inline void lock_release(Lock *lock) {
    uint32_t ticket = atomic_fetch_add(&lock->now_serving, 1) + 1;
    if (UNLIKELY(atomic_load(&lock->sleepers))) lock_wake(lock, ticket);
}
