#include "commands/call.h"

#include "commands/key.h"

void call_run(Call *call) {
    Executor *executor = call->executor;
    call->command->run(call);
    keys_close(call);
    if (call->changed && !call->journalled) call_journal(call, call->args, call->arg_count);

    CommandStats *stats = &executor->command_stats[call->command->id];
    bool first_run = !call->waiter;
    executor->stats.commands += first_run;
    stats->calls += first_run;
    stats->failed += call->failed;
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
