// Feeds pipelines to an executor as a worker would, but from memory, so that every core can run
// commands and none has to make the load.
//
// Threads: A driver is used by one thread at a time.
#pragma once
#include "../template.h"
#include "commands/session.h"
#include "persist/journal.h"
#include "resp/request.h"

typedef struct Driver {
    Executor *executor;
    Session session;
    RequestBatch batch;
    Cursor cursor;
} Driver;

// What a run took. Making the requests counts for nothing.
typedef struct Cost {
    int64_t commands;
    int64_t busy_ns;
    int64_t commit_ns; // The part spent on getting the journal into the log, waits included.
} Cost;

Driver *driver_new(Engine *engine); // Before any thread uses the engine.

// Runs the template so many times, or until the monotonic clock passes `end_us`. `journal` may be
// null. An error reply ends the program.
Cost driver_run(Driver *driver, const Template *template, Journal *journal, int64_t repetitions,
                int64_t end_us);
