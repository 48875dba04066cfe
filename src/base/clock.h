// The clocks. Commands do not read them: they get the time with their Call.
//
// The server's Unix time is the system's, except that it does not follow a step of the system's
// clock until clock_take_step is called. So whoever calls that can move, at the same instant, all
// that must not feel the step.
//
// Threads: Any. Steps are taken by one at a time.
#pragma once
#include <stdint.h>

#define NEVER INT64_MAX // The deadline of what does not expire.

int64_t clock_unix_ns();
int64_t clock_monotonic_us();

static inline int64_t clock_unix_us() { return clock_unix_ns() / 1000; }
static inline int64_t clock_unix_ms() { return clock_unix_ns() / 1000000; }
static inline int64_t clock_monotonic_ms() { return clock_monotonic_us() / 1000; }

// Takes a few nanoseconds. Steps count once they add up to a tenth of a second.
bool clock_may_have_stepped();

// Brings the Unix time to the system's, and returns by how many milliseconds it went forward.
int64_t clock_take_step();

// A present Unix time as it would be had no step ever been taken.
int64_t clock_steady_of(int64_t unix_ms);

static inline int64_t clock_seconds_since(int64_t monotonic_ms) {
    return (clock_monotonic_ms() - monotonic_ms) / 1000;
}
