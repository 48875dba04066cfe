// The system's clocks. Commands do not read them: they get the time with their Call.
#pragma once
#include <stdint.h>

#define NEVER INT64_MAX // The deadline of what does not expire.

int64_t clock_unix_ns();
int64_t clock_monotonic_us();

static inline int64_t clock_unix_us() { return clock_unix_ns() / 1000; }
static inline int64_t clock_unix_ms() { return clock_unix_ns() / 1000000; }
static inline int64_t clock_monotonic_ms() { return clock_monotonic_us() / 1000; }
