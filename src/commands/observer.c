#include "commands/observer.h"

#include "commands/blocking.h"
#include "commands/command_stats.h"
#include "commands/errand.h"
#include "commands/hotkeys.h"
#include "commands/latency.h"
#include "commands/monitor.h"
#include "commands/slowlog.h"
#include "commands/tracking.h"

// About as many bytes can be copied in the time that it takes to act on one argument.
constexpr int BYTES_PER_ARGUMENT = 512;

static bool is_quick(uint32_t flags) { return flags & (CMD_FAST | CMD_LINEAR); }

static bool must_observe_all(const Engine *engine, const Session *session) {
    return session->tracker || monitors_exist(engine->monitors) ||
           hotkeys_are_collected(engine->hotkeys) || slowlog_threshold_ns() < SLOW_ROUND_NS;
}

void observer_begin_round(Executor *executor, const Session *session) {
    executor->round = (Round){.observes_all = must_observe_all(executor->engine, session),
                              .start_ns = executor->tick_ns,
                              .commands_before = executor->stats.commands,
                              .output_before = session->output.size};
}

static void note_latency(const Call *call, int64_t duration_ns) {
    latency_note(call->executor->engine->latency,
                 call->flags & CMD_FAST ? LATENCY_FAST_COMMAND : LATENCY_COMMAND, duration_ns);
}

// Returns how long it took.
static int64_t run_timed(Call *call, void (*run)(Call *call)) {
    Round *round = &call->executor->round;
    int64_t timed_before_ns = round->timed_ns, start_ns = clock_unix_ns();
    run(call);
    int64_t end_ns = clock_unix_ns(), duration_ns = MAX(end_ns - start_ns, 0);
    // EXEC leaves the slow log to its commands. If they go untimed, so must it.
    if (!(call->flags & CMD_SKIP_SLOWLOG)) round->timed_ns = timed_before_ns + duration_ns;
    return duration_ns;
}

NOINLINE void observer_run(Call *call, void (*run)(Call *call)) {
    Executor *executor = call->executor;
    Engine *engine = executor->engine;
    bool is_monitored = monitors_exist(engine->monitors) && !call->waiter;
    bool shows_first = monitor_shows_first(call->command);
    size_t reply_start = call->out.buffer->size;

    if (is_monitored && shows_first) monitor_show(call);
    int64_t stall_ns = run_timed(call, run);
    if (call->is_heavy || call->needs_gate) return; // This run does not count.
    int64_t duration_ns = stall_ns + errand_duration_ns(call->session->errand);
    if (is_monitored && !shows_first) monitor_show(call);

    if (!call_has_blocked(call)) {
        command_stats_add_timed(call, duration_ns, is_quick(call->flags));
        if (!(call->flags & CMD_SKIP_SLOWLOG)) slowlog_consider(call, duration_ns);
    }
    note_latency(call, stall_ns);
    if (hotkeys_are_collected(engine->hotkeys))
        hotkeys_note(call, duration_ns, call->out.buffer->size - reply_start);
    if (call->session->tracker) tracking_note_call(call);
    // The command may be one that starts something that watches.
    executor->round.observes_all |= must_observe_all(engine, call->session);
}

// A measure of the time that a quick step takes, by its request.
static size_t bulk_of(const Step *step) {
    if (!step->command || !is_quick(step->flags)) return 0;
    size_t bulk = step->arg_count * BYTES_PER_ARGUMENT;
    for (size_t i = 0; i < step->arg_count; i++) bulk += step->args[i].size;
    return bulk;
}

static void blame(Executor *executor, Session *session, const Step *step, int64_t duration_ns) {
    Call call = call_make(executor, session, step->command, step->args, step->arg_count);
    command_stats_add_inferred(&call, duration_ns);
    slowlog_consider(&call, duration_ns);
    note_latency(&call, duration_ns);
}

static int64_t commands_in_round(const Executor *executor) {
    int64_t count = executor->stats.commands - executor->round.commands_before;
    return MAX(count, 0); // The statistics may have been reset meanwhile.
}

// Shares out the time of a slow round's untimed steps by their bulk. The bulkiest takes all that is
// not the share of another slow one. A long reply ends a round, so it can only be the last step's.
static NOINLINE void find_slow_steps(Executor *executor, Session *session, const Step *steps,
                                     size_t count, int64_t untimed_ns) {
    size_t bulks[BATCH_REQUESTS_MAX], total = 0, bulkiest = 0;
    for (size_t i = 0; i < count; i++) {
        bulks[i] = bulk_of(&steps[i]);
        bool is_exec = steps[i].flags & CMD_SKIP_SLOWLOG;
        if (is_exec) bulks[i] += (size_t)commands_in_round(executor) * 4 * BYTES_PER_ARGUMENT;
        if (bulks[i] && i == count - 1 && session_unsent(session) >= SESSION_OUTPUT_PAUSE)
            bulks[i] += session->output.size - executor->round.output_before;
        total += bulks[i];
        if (bulks[i] > bulks[bulkiest]) bulkiest = i;
    }
    if (total == 0) return;
    int64_t left_ns = untimed_ns;
    for (size_t i = 0; i < count; i++) {
        int64_t share_ns = (int64_t)((double)untimed_ns * (double)bulks[i] / (double)total);
        if (i == bulkiest || share_ns < SLOW_ROUND_NS) continue;
        blame(executor, session, &steps[i], share_ns);
        left_ns -= share_ns;
    }
    blame(executor, session, &steps[bulkiest], left_ns);
}

void observer_end_round(Executor *executor, Session *session, const Step *first, const Step *end) {
    const Round *round = &executor->round;
    meter_add(&executor->command_rate, executor->now_ms, commands_in_round(executor));
    if (round->observes_all) return;
    int64_t untimed_ns = clock_unix_ns() - round->start_ns - round->timed_ns;
    if (UNLIKELY(untimed_ns >= SLOW_ROUND_NS))
        find_slow_steps(executor, session, first, (size_t)(end - first), untimed_ns);
}
