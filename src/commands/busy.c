#include "commands/busy.h"

#include "commands/rollback.h"

bool busy_begin(Call *call, Obstacle obstacle) {
    Executor *executor = call->executor;
    if (!executor->serve_others || call->session->flags & SESSION_REPLAY) return false;
    // The commands before it in the batch may have posted replies, which can now leave.
    effects_flush_ended(&executor->effects, &executor->engine->journal);
    engine_set_obstacle(executor->engine, obstacle, true);
    access_reserve(executor->access);
    return true;
}

void busy_end(Call *call, Obstacle obstacle) {
    access_end_reservation(call->executor->access);
    engine_set_obstacle(call->executor->engine, obstacle, false);
}

// What an executor holds for the batch that it is in the middle of.
typedef struct Unfinished {
    int64_t now_ms;
    Effects effects;
    typeof(((Executor *)nullptr)->ready) ready;
    KeyRefs planned_keys;
    Round round;
} Unfinished;

static void exchange(Executor *executor, Unfinished *other) {
    Unfinished own = {executor->now_ms, executor->effects, executor->ready, executor->planned_keys,
                      executor->round};
    executor->now_ms = other->now_ms;
    executor->effects = other->effects;
    executor->ready = other->ready;
    executor->planned_keys = other->planned_keys;
    executor->round = other->round;
    *other = own;
}

void busy_serve_others(Call *call) {
    Executor *executor = call->executor;
    Unfinished aside = {.now_ms = executor->now_ms};
    Rollback *rollback = nullptr;
    exchange(executor, &aside);
    rollback_exchange(executor, &rollback);
    access_leave(executor->access);
    executor->serve_others(call->session);
    access_enter_exclusive(executor->access);
    rollback_exchange(executor, &rollback);
    exchange(executor, &aside);
    buffer_free(&aside.effects.bytes);
    vector_free(&aside.ready);
    vector_free(&aside.planned_keys);
}

const char *busy_error(unsigned obstacles) {
    return obstacles & OBSTACLE_BUSY_FUNCTION
               ? "BUSY Redis is busy running a script. You can only call FUNCTION KILL or "
                 "SHUTDOWN NOSAVE."
               : "BUSY Redis is busy running a script. You can only call SCRIPT KILL or "
                 "SHUTDOWN NOSAVE.";
}
