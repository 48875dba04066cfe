// A thread that frees what is too large to free while clients wait.
//
// Threads: Any may hand it work, with any locks held.
#pragma once

typedef struct Reaper Reaper;

Reaper *reaper_new(void);
void reaper_free(Reaper *reaper); // Finishes what it was given.

// Has `dispose(garbage)` called soon. Nothing else may refer to `garbage`.
void reaper_add(Reaper *reaper, void (*dispose)(void *garbage), void *garbage);
