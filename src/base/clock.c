#include "base/clock.h"

#include <time.h>

static int64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t clock_unix_ns() { return read_ns(CLOCK_REALTIME); }

int64_t clock_monotonic_us() { return read_ns(CLOCK_MONOTONIC) / 1000; }
