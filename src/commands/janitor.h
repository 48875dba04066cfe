// The thread that gives freed memory back to the system. It compacts the keyspace once enough of
// the heap's pages are sparse, finishes the evictions that workers have no time for, and ages the
// keys' stamps. It looks at the heap only while others use it, and otherwise sleeps.
//
// Threads: Any, with any locks held, except where that is said.
#pragma once
#include "commands/executor.h"

typedef struct Janitor Janitor;

// Makes an executor, so it comes after those of the workers and before any of them runs.
Janitor *janitor_new(Engine *engine);
void janitor_start(Janitor *janitor);
void janitor_stop(Janitor *janitor); // Outside the gate. Waits for the thread to end.
void janitor_free(Janitor *janitor);

// Says that the calling thread has used the heap. If resident memory is about to leave its margin,
// this holds up the commands that need more, for a bounded time, while the janitor compacts.
void janitor_notice(Janitor *janitor, bool is_urgent);

void janitor_request_compaction(Janitor *janitor);

// For each worker, once a turn. What its allocator's cache holds would keep sparse pages alive.
void janitor_assist(const Janitor *janitor);

bool janitor_is_compacting(const Janitor *janitor);
int64_t janitor_compactions(const Janitor *janitor);   // That have ended.
int64_t janitor_compacting_ms(const Janitor *janitor); // In all.
