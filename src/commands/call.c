#include "commands/call.h"

#include "commands/key.h"
#include "commands/observer.h"

static CommandStats *stats_of(const Call *call) {
    return &call->executor->command_stats[call->command->id];
}

ALWAYS_INLINE void run_and_count(Call *call, CommandStats *stats) {
    call->command->run(call);
    keys_close(call);
    if (call->changed && !call->journalled) call_journal(call, call->args, call->arg_count);

    call_count(call, 1);
    stats->failed += call->failed;
}

static void run_observed(Call *call) { run_and_count(call, stats_of(call)); }

void call_run(Call *call) {
    CommandStats *stats = stats_of(call);
    if (UNLIKELY(observer_wants(call->executor, stats))) observer_run(call, run_observed);
    else run_and_count(call, stats);
}

void call_journal_aside(Call *call, uint32_t db, const Slice *args, size_t count) {
    if (call_is_journalled(call)) effects_add(&call->executor->effects, db, args, count);
}

void call_journal(Call *call, const Slice *args, size_t count) {
    call->journalled = true;
    call_journal_aside(call, call->session->db, args, count);
}

void call_journal_begin(Call *call, size_t arg_count) {
    call->journalled = true;
    if (call_is_journalled(call))
        effects_begin(&call->executor->effects, call->session->db, arg_count);
}

void call_journal_arg(Call *call, Slice arg) {
    if (call_is_journalled(call)) effects_arg(&call->executor->effects, arg);
}
