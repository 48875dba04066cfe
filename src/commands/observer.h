// What watches commands as they run: timing, the slow log, MONITOR, HOTKEYS and client tracking.
//
// Reading the clock twice would add half to the cost of a GET, so most quick commands are not
// looked at one by one. A quick command is one that takes time only for the bytes that go in and
// out. Now and then one is timed as a sample, and each round of commands is timed as a whole, which
// shows if one of the others was slow after all.
//
// Threads: The executor's own, inside the gate.
#pragma once
#include "commands/call.h"
#include "commands/plan.h"

// A round of commands that are all quick stays well under this. With a lower threshold for the slow
// log, the time of a round would no longer tell whether one of them had passed it.
constexpr int SLOW_ROUND_NS = 1000000;

// A round begins just after executor_tick, and ends before its locks are released. The steps are
// those that ran.
void observer_begin_round(Executor *executor, const Session *session);
void observer_end_round(Executor *executor, Session *session, const Step *first, const Step *end);

// A slow round should end. Its time is out of date, so a later command in it would set too early a
// deadline.
static inline bool observer_round_is_slow(const Executor *executor) {
    return executor->round.timed_ns >= SLOW_ROUND_NS;
}

// Whether the call needs observer_run.
static inline bool observer_wants(const Executor *executor, CommandStats *stats) {
    return --stats->untimed_left < 0 || executor->round.observes_all;
}

// Has `run` make the call, and tells all who watch.
void observer_run(Call *call, void (*run)(Call *call));
