// A batch of requests with their commands and keys looked up, which needs no lock.
#pragma once
#include "commands/executor.h"
#include "resp/request.h"

typedef struct Step {
    const Command *command; // Null if it is unknown.
    const Slice *args;
    size_t arg_count;
    size_t first_key, end_key; // In the plan's keys.
    uint32_t flags;            // The command's, or none.
} Step;

typedef struct Plan {
    size_t count;
    Step steps[BATCH_REQUESTS_MAX];
    KeyRefs *keys;
} Plan;

void plan_make(Plan *plan, Executor *executor, const RequestBatch *batch);

// Starts the cache misses of some steps, whose keys are locked, so that they overlap.
void plan_prefetch(const Plan *plan, size_t first, size_t end, Executor *executor, uint32_t db);
