// The latest commands that took long.
//
// Threads: Any inside the gate. The log has a lock of its own.
#pragma once
#include "commands/call.h"

typedef struct Slowlog Slowlog;

Slowlog *slowlog_new();
void slowlog_free(Slowlog *log);

int64_t slowlog_threshold_ns(); // NEVER if the log is off.

// Logs a call that has run, if it took long enough.
void slowlog_consider(const Call *call, int64_t duration_ns);
