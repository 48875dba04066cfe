// The latency monitor: for each kind of event, the seconds in which one took long.
//
// Threads: Any. The monitor has a lock of its own.
#pragma once
#include <stdint.h>

typedef enum {
    LATENCY_COMMAND,
    LATENCY_FAST_COMMAND,
    LATENCY_EXPIRE_CYCLE,
    LATENCY_EVENTS,
} LatencyEvent;

typedef struct Latency Latency;

Latency *latency_new();
void latency_free(Latency *latency);

// Records an event that has just ended, if it took long enough.
void latency_note(Latency *latency, LatencyEvent event, int64_t duration_ns);
