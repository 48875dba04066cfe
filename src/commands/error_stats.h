// Counts of error replies by their code, which is their first word, for INFO.
//
// Threads: As for an executor's `stats`.
#pragma once
#include "commands/executor.h"

void error_stats_add(Executor *executor, Slice text);
void error_stats_clear(Executor *executor); // Frees the counts, too.
