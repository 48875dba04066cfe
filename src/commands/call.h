// One run of one command: its arguments, its time and where its reply goes. The keys that its row
// names are locked, so a handler is plain sequential code that sees no threads, sockets or files.
//
// A handler includes handler.h, which brings this and the helpers for arguments, keys and replies.
#pragma once
#include "commands/executor.h"
#include "commands/session.h"

struct Call {
    const Command *command; // Null for work in the background.
    const Slice *args;      // The name comes first.
    size_t arg_count;
    const KeyRef *keys, *keys_end; // Those that arg_key has not passed yet.
    Executor *executor;
    Session *session;
    RespWriter out;
    uint32_t flags; // The command's.
    uint32_t work;  // What it has told call_is_heavy so far.
    int64_t now_ms;
    struct Waiter *waiter; // Set when a blocked command runs again.
    bool nested;           // Inside EXEC or a script, where nothing may wait.
    bool scripted;         // A script has called it.
    bool changed, journalled, failed;
    bool is_heavy;    // It is to be run again on a helper thread, and this run does not count.
    bool needs_gate;  // The same, but it is to be run under the exclusive gate.
    uint8_t attempts; // How often its keys have changed under a helper.
};

// A call that has no keys planned and replies to the session.
static inline Call call_make(Executor *executor, Session *session, const Command *command,
                             const Slice *args, size_t arg_count) {
    return (Call){.command = command,
                  .args = args,
                  .arg_count = arg_count,
                  .executor = executor,
                  .session = session,
                  .out = {&session->output, session->resp3},
                  .flags = command ? command->flags : 0,
                  .now_ms = executor->now_ms};
}

// A call for opening keys on the server's own behalf, which counts as no use of them.
static inline Call call_in_background(Executor *executor, Session *session) {
    Call call = call_make(executor, session, nullptr, nullptr, 0);
    call.flags = CMD_NO_TOUCH;
    return call;
}

// Lends the call some of `keys`, whose hashes it can then use.
static inline void call_plan_keys(Call *call, const KeyRefs *keys, size_t first, size_t count) {
    if (count == 0) return;
    call->keys = keys->items + first;
    call->keys_end = call->keys + count;
}

// Runs an admitted command with its locks held. Whoever calls it has no key open.
void call_run(Call *call);

// A call counts once, when it ends. A handler that will be run again takes its count back with -1.
static inline void call_count(const Call *call, int times) {
    call->executor->stats.commands += times;
    call->executor->command_stats[call->command->id].calls += times;
    call->session->commands += times;
}

// For a handler that `may_skip_gate` has let run, and that needs the gate after all. It has changed
// and replied nothing, and the hook now says no.
static inline Replied call_repeat_exclusively(Call *call) {
    call->needs_gate = true;
    call_count(call, -1);
    return REPLIED;
}

// Whether what has this deadline is gone. It lives through the deadline's own millisecond.
static inline bool call_has_expired(const Call *call, int64_t deadline_ms) {
    return UNLIKELY(deadline_ms < call->now_ms) && !(call->session->flags & SESSION_REPLAY);
}

// Whether the call removes what has expired, rather than only passing over it.
static inline bool call_may_expire(const Call *call) {
    return call->flags & CMD_WRITE || !(call->executor->engine->obstacles & OBSTACLE_PASSIVE);
}

// Whether a deadline that is being set is too early to be worth storing.
static inline bool call_is_past(const Call *call, int64_t deadline_ms) {
    return call_has_expired(call, deadline_ms == INT64_MIN ? deadline_ms : deadline_ms - 1);
}

// A command that changed something is journalled as it was sent. One that depends on the time, on
// chance or on waiting gives one or more deterministic effects instead, and skips the work of
// making them unless call_is_journalled.
static inline bool call_is_journalled(const Call *call) {
    return executor_is_journalled(call->executor);
}

void call_journal(Call *call, const Slice *args, size_t count);
void call_journal_begin(Call *call, size_t arg_count); // Then each argument to call_journal_arg.
void call_journal_arg(Call *call, Slice arg);

#define JOURNAL(call, ...)                                                                         \
    (call_is_journalled(call) ? call_journal(call, (const Slice[]){__VA_ARGS__},                   \
                                             sizeof((const Slice[]){__VA_ARGS__}) / sizeof(Slice)) \
                              : (void)0)

// For an effect that is no part of the command itself, such as an expiry that it came upon.
void call_journal_aside(Call *call, uint32_t db, const Slice *args, size_t count);

// For a change that is not to one key, as FLUSHDB's. key_changed includes it.
static inline void call_changed(Call *call) {
    call->changed = true;
    call->executor->stats.changes++;
}
