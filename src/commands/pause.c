#include "commands/pause.h"

#include "base/counter.h"
#include "commands/handler.h"

#define COMMAND_GROUP "connection"

typedef struct Pause {
    PauseKind kind;
    int64_t until_ms;
} Pause;

struct Pauses {
    Pause by_purpose[PAUSE_PURPOSES];
    Counter next_end_ms;
};

Pauses *pauses_new() {
    Pauses *pauses = mem_zalloc(sizeof *pauses);
    counter_set(&pauses->next_end_ms, NEVER);
    return pauses;
}

void pauses_free(Pauses *pauses) { mem_free(pauses); }

static void enforce(Engine *engine) {
    PauseKind strongest = PAUSE_NOTHING;
    int64_t next_end_ms = NEVER;
    for (PausePurpose purpose = 0; purpose < PAUSE_PURPOSES; purpose++) {
        const Pause *pause = &engine->pauses->by_purpose[purpose];
        strongest = MAX(strongest, pause->kind);
        if (pause->kind != PAUSE_NOTHING) next_end_ms = MIN(next_end_ms, pause->until_ms);
    }
    counter_set(&engine->pauses->next_end_ms, next_end_ms);
    engine_set_obstacle(engine, OBSTACLE_PAUSED, strongest >= PAUSE_WRITES);
    engine_set_obstacle(engine, OBSTACLE_ALL_PAUSED, strongest == PAUSE_ALL);
    mailbox_ring(&engine->executors.items[0]->mailbox);
}

void pause_begin(Engine *engine, PausePurpose purpose, PauseKind kind, int64_t until_ms) {
    Pause *pause = &engine->pauses->by_purpose[purpose];
    *pause = (Pause){MAX(pause->kind, kind), MAX(pause->until_ms, until_ms)};
    enforce(engine);
}

void pause_end(Engine *engine, PausePurpose purpose) {
    engine->pauses->by_purpose[purpose] = (Pause){};
    enforce(engine);
}

int64_t pause_next_end_ms(const Engine *engine) {
    return counter_get(&engine->pauses->next_end_ms);
}

void pause_end_due(Executor *executor) {
    Engine *engine = executor->engine;
    executor_enter_exclusive(executor);
    for (PausePurpose purpose = 0; purpose < PAUSE_PURPOSES; purpose++)
        if (engine->pauses->by_purpose[purpose].until_ms <= executor->now_ms)
            pause_end(engine, purpose);
    executor_leave(executor);
}

static bool may_have_effects(const Engine *engine, const Command *command, const Slice *args) {
    return command->flags & (CMD_WRITE | CMD_MAY_REPLICATE) &&
           !(command->declares_no_writes && command->declares_no_writes(engine, args));
}

bool pause_holds_back(const Call *call, Transaction *transaction) {
    const Engine *engine = call->executor->engine;
    if (engine->obstacles & OBSTACLE_ALL_PAUSED) return true;
    if (!transaction) return may_have_effects(engine, call->command, call->args);
    const Slice *args = stored_args_seal(&transaction->stored);
    VECTOR_EACH (&transaction->queue, queued) {
        if (may_have_effects(engine, queued->command, args)) return true;
        args += queued->arg_count;
    }
    return false;
}

constexpr int CONTROLS = CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_EXCLUSIVE;

SUBCOMMAND(client, pause, .arity = -3, .flags = CONTROLS, .acl = ACL_CONNECTION, .since = "3.0.0",
           .syntax = "timeout [WRITE|ALL]",
           .summary = "Holds back all commands, or only writes, for some milliseconds.");

static Replied cmd_client_pause(Call *call) {
    if (call->arg_count > 4) return reply_subcommand_syntax(call);
    PauseKind kind = arg_is(call, 3, "write") ? PAUSE_WRITES : PAUSE_ALL;
    if (call->arg_count == 4 && kind == PAUSE_ALL && !arg_is(call, 3, "all"))
        return reply_error(call, "ERR CLIENT PAUSE mode must be WRITE or ALL");
    int64_t timeout_ms;
    if (!arg_timeout_ms(call, 2, &timeout_ms)) return REPLIED;
    int64_t until_ms = call->now_ms + 1; // Rounded up, so that it is never short.
    if (!add_int64(&until_ms, timeout_ms)) until_ms = NEVER;
    pause_begin(call->executor->engine, PAUSE_BY_CLIENT, kind, until_ms);
    return reply_ok(call);
}

SUBCOMMAND(client, unpause, .arity = 2, .flags = CONTROLS, .acl = ACL_CONNECTION, .since = "6.2.0",
           .summary = "Ends a CLIENT PAUSE.");

static Replied cmd_client_unpause(Call *call) {
    pause_end(call->executor->engine, PAUSE_BY_CLIENT);
    return reply_ok(call);
}
