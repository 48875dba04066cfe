#include "script/parallel.h"

#include "commands/monitor.h"
#include "commands/rollback.h"

// Undoing some changes takes a copy of the whole value. A script that has caused more than a little
// of that stays under the gate for as many runs as outweigh it.
constexpr size_t COPIED_BYTES_FREE = 4096;
constexpr size_t COPIED_BYTES_PER_RUN = 16;

// Workers' executors are made first, and their ids count from 1.
static size_t worker_of(const Executor *executor) { return executor->access->id - 1; }

// A monitor would be shown the commands of a run that is undone.
bool parallel_allows(const Executor *executor, const Script *script) {
    const Scripts *scripts = executor->engine->scripts;
    return script && script->exclusive_runs_left == 0 &&
           worker_of(executor) < scripts->cache.parallel_count &&
           !scripts->runner.has_configured_cjson && !monitors_exist(executor->engine->monitors);
}

static void hold_back(Script *script, int64_t runs) {
    if (script->exclusive_runs_left < runs) script->exclusive_runs_left = runs;
}

static Run run_of(Call *call, const Script *script) {
    return (Run){.call = call, .name = script->digest.hex, .rights = {.flags = script->flags}};
}

static Replied run_exclusively(Call *call, Script *script, size_t key_count) {
    Run run = run_of(call, script);
    runner_run(&scripts_of(call)->runner, &run, script->reference, key_count);
    if (run.has_strayed) hold_back(script, SCRIPT_TRIAL_RUNS);
    else if (script->exclusive_runs_left > 0) script->exclusive_runs_left--;
    return REPLIED;
}

static Replied run_in_parallel(Call *call, Script *script, size_t key_count) {
    Executor *executor = call->executor;
    int reference;
    Runner *runner =
        cache_parallel_copy(&scripts_of(call)->cache, script, worker_of(executor), &reference);
    Run run = run_of(call, script);
    run.is_parallel = true;
    run.has_strayed = !runner;
    rollback_begin(executor);
    if (runner) runner_run(runner, &run, reference, key_count);
    size_t copied_bytes = rollback_copied_bytes(executor->rollback);
    if (UNLIKELY(copied_bytes > COPIED_BYTES_FREE))
        hold_back(script, (int64_t)(copied_bytes / COPIED_BYTES_PER_RUN));
    if (LIKELY(!run.has_strayed)) {
        rollback_commit(executor);
        executor->stats.parallel_scripts++;
        return REPLIED;
    }
    rollback_undo(executor);
    executor->stats.repeated_scripts++;
    hold_back(script, SCRIPT_TRIAL_RUNS);
    return call_repeat_exclusively(call);
}

Replied parallel_run(Call *call, Script *script, size_t key_count) {
    cache_note_use(script);
    if (access_is_exclusive(call->executor->access))
        return run_exclusively(call, script, key_count);
    // It may have been held back since the locks were chosen.
    if (!parallel_allows(call->executor, script)) return call_repeat_exclusively(call);
    return run_in_parallel(call, script, key_count);
}
