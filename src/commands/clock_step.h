// Following the system's clock when it is set forward or back.
//
// Deadlines are Unix times everywhere: in memory, in files and on replicas. One that was given as
// a time to live is marked as relative, and moves with the clock, so that it leaves as long as it
// did. The move is journalled, so the log and replicas get it too. Nothing is translated anywhere
// else, and a server whose clock is left alone pays for none of this.
#pragma once
#include "commands/executor.h"

// Outside the gate. Unless the clock has been set, it returns within nanoseconds.
void clock_step_follow(Executor *executor);
