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
