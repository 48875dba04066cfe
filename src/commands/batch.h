// Runs a session's requests: plan, lock, prefetch, execute, journal, unlock.
//
// As many as can be locked without waiting share one round of that, which is where pipelines get
// their speed. Each still takes effect at one instant, with all of its keys locked.
#pragma once
#include "commands/executor.h"
#include "commands/session.h"
#include "resp/request.h"

// Returns how many requests are done with. That is all of them unless the session has stopped being
// ready. The calling thread is outside the gate.
size_t batch_run(Executor *executor, Session *session, const RequestBatch *batch);

// Runs nothing, but brings the requests' keys into the cache. With it, clients that do not pipeline
// have their cache misses overlap with each other's. The calling thread is outside the gate.
void batch_prefetch(Executor *executor, uint32_t db, const RequestBatch *batch);
