// How long each kind of command takes, for INFO and LATENCY HISTOGRAM. A call that was not timed
// counts as having taken what the latest sample of its kind did.
//
// Threads: As for an executor's `stats`.
#pragma once
#include "commands/call.h"

// For a call that has just run. Of a quick command, this also decides when the next sample is.
void command_stats_add_timed(const Call *call, int64_t duration_ns, bool is_quick);

// For a call that ran untimed, and turned out to be slow.
void command_stats_add_inferred(const Call *call, int64_t duration_ns);

void command_stats_add_logged(const Call *call, int64_t duration_ns); // It is in the slow log.

int64_t command_stats_total_us(const Engine *engine); // Under the exclusive gate.

void command_stats_clear(Executor *executor); // Frees what these have allocated, too.
