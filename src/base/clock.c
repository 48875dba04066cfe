#include "base/clock.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

constexpr int64_t MS_NS = 1'000'000;
constexpr int64_t STEP_MIN_NS = 100 * MS_NS;

// CLOCK_BOOTTIME is slewed with the system's clock and counts a suspension, so only a step changes
// the time at which the machine seems to have booted.
static _Atomic int64_t boot_ns, steps_ms, settled_gap_ns;

static int64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS_NS + now.tv_nsec;
}

// It changes with a step, but also with a suspension, or by a tick between the two readings.
static int64_t coarse_gap_ns() {
    return read_ns(CLOCK_REALTIME_COARSE) - read_ns(CLOCK_MONOTONIC_COARSE);
}

// Tries again if the thread was held up between the readings.
static int64_t measure_boot_ns() {
    for (int64_t slack_ns = MS_NS / 10;; slack_ns += slack_ns / 8) {
        int64_t before_ns = read_ns(CLOCK_BOOTTIME), system_ns = read_ns(CLOCK_REALTIME);
        if (read_ns(CLOCK_BOOTTIME) - before_ns < slack_ns) return system_ns - before_ns;
    }
}

[[gnu::constructor]] static void start() {
    settled_gap_ns = coarse_gap_ns();
    boot_ns = measure_boot_ns();
}

int64_t clock_unix_ns() {
    return read_ns(CLOCK_BOOTTIME) + atomic_load_explicit(&boot_ns, memory_order_relaxed);
}

int64_t clock_monotonic_us() { return read_ns(CLOCK_MONOTONIC) / 1000; }

bool clock_may_have_stepped() { return llabs(coarse_gap_ns() - settled_gap_ns) >= STEP_MIN_NS; }

int64_t clock_take_step() {
    settled_gap_ns = coarse_gap_ns(); // First, so that a step in between is noticed again.
    int64_t step_ns = measure_boot_ns() - boot_ns;
    int64_t step_ms = (step_ns + (step_ns < 0 ? -MS_NS : MS_NS) / 2) / MS_NS;
    boot_ns += step_ms * MS_NS;
    steps_ms += step_ms;
    return step_ms;
}

int64_t clock_steady_of(int64_t unix_ms) {
    return unix_ms - atomic_load_explicit(&steps_ms, memory_order_relaxed);
}
