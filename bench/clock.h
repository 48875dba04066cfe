// Wall and CPU clocks, read alike.
#pragma once
#include <stdint.h>
#include <time.h>

#include "check.h"

static inline uint64_t clock_read_ns(clockid_t clock) {
    struct timespec now;
    check_call(clock_gettime(clock, &now), "reading a clock");
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
