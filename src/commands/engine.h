// What the executors of all threads share. The pointers never change, and each part has its own
// rules for threads.
#pragma once
#include "commands/command.h"
#include "commands/effects.h"
#include "store/store.h"

typedef struct Engine {
    Store *store;
    CommandTable *commands;
    struct Pubsub *pubsub;
    struct Reaper *reaper;
    struct Alarms *retries; // Of blocked commands; the first executor looks after them.
    EffectSink journal;     // Set under the exclusive gate.
    VECTOR(struct Executor *) executors; // All are made before any thread uses one.
    struct Server *server;               // For the commands of the server layer.
} Engine;

// The executors that are made first look after one range of partitions each.
Engine *engine_new(uint32_t range_count, struct Server *server);
void engine_free(Engine *engine); // With its data and executors. Every session is closed.

// Has every parked command tried again. Any thread may call it, with any locks.
void engine_unpark(Engine *engine);
