// Threads that take tasks from one queue, first come first served. Each is started when there is
// first a task for it, so a crew that is never needed costs nothing.
//
// Threads: Any may hand it work, with any locks held.
#pragma once
#include <stddef.h>

#include "base/link.h"

// Part of a larger struct. Each thread has a `local` pointer, at first null, for its tasks to keep
// something in.
typedef struct Task {
    Link link;
    void (*run)(struct Task *task, void **local);
} Task;

typedef struct Crew Crew;

Crew *crew_new(const char *thread_name, size_t threads_max);
void crew_free(Crew *crew); // Finishes what it was given.
void crew_add(Crew *crew, Task *task);
