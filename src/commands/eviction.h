// Deletes keys to free memory, as `maxmemory-policy` says. To everyone else an eviction is a DEL:
// it is journalled, disturbs watches and is notified.
#pragma once
#include "commands/executor.h"

typedef enum {
    EVICTION_DONE,
    EVICTION_HELD_UP,    // The memory will come free when another thread is done with a value.
    EVICTION_IMPOSSIBLE, // No key may go.
} Eviction;

// Frees about `bytes`, or less if that takes many keys. The calling thread is outside the gate.
Eviction eviction_run(Executor *executor, int64_t bytes);
