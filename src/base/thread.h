// Starting threads. Each enters and leaves the heap, as heap.h requires.
#pragma once
#include <pthread.h>

// Starts a thread, or stops the process if the system has none to give. `name` shows in top and
// perf, and has at most 15 bytes.
pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument);
