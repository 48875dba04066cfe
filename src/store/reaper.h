// A thread that frees what is too large to free while clients wait.
//
// Threads: Any may hand it work, with any locks held.
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "containers/value.h"

typedef struct Reaper Reaper;

// The thread calls `rested` each time that it has run out of work.
Reaper *reaper_new(void (*rested)(void *context), void *context);
void reaper_free(Reaper *reaper); // Finishes what it was given.

// Has `dispose(garbage)` called soon. Nothing else may refer to `garbage`.
void reaper_add(Reaper *reaper, void (*dispose)(void *garbage), void *garbage);

// These free at once what is quick to free. The buffer is left empty.
void reaper_free_value(Reaper *reaper, Value value);
void reaper_free_buffer(Reaper *reaper, Buffer *buffer);

int64_t reaper_backlog(const Reaper *reaper); // Jobs that it has yet to finish.
int64_t reaper_finished(const Reaper *reaper);
void reaper_reset_finished(Reaper *reaper);
