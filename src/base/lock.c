#include "base/lock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

// About the length of a batch of commands; sleeping and waking costs more than that.
constexpr int SPINS = 400;

static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

// A sleeper names its ticket to the kernel, so that a release wakes only the next in line.
static uint32_t ticket_bit(uint32_t ticket) { return 1U << ticket % 32; }

void lock_wait(Lock *lock, uint32_t ticket) {
    for (int spin = 0; spin < SPINS; spin++) {
        if (atomic_load_explicit(&lock->now_serving, memory_order_acquire) == ticket) return;
        relax();
    }
    atomic_fetch_add(&lock->sleepers, 1);
    for (uint32_t serving; (serving = atomic_load(&lock->now_serving)) != ticket;)
        syscall(SYS_futex, &lock->now_serving, FUTEX_WAIT_BITSET_PRIVATE, serving, nullptr, nullptr,
                ticket_bit(ticket));
    atomic_fetch_sub(&lock->sleepers, 1);
}

void lock_wake(Lock *lock, uint32_t ticket) {
    syscall(SYS_futex, &lock->now_serving, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, nullptr,
            ticket_bit(ticket));
}
