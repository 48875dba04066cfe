// `timeout`: closes the connections that have been silent for too long.
//
// Threads: Each worker looks after its own.
#pragma once
#include "server/worker.h"

// When idle_sweep is due, on the monotonic clock, or NEVER.
int64_t idle_next_sweep_ms(const Worker *worker);
void idle_sweep(Worker *worker);
