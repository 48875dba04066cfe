#include "commands/batch.h"

#include "commands/admit.h"
#include "commands/blocking.h"
#include "commands/errand.h"
#include "commands/memory_limit.h"
#include "commands/observer.h"
#include "commands/plan.h"
#include "commands/relay.h"
#include "commands/reply_guard.h"
#include "commands/transaction.h"

// A round takes no further step once it holds this many locks; more would get in others' way.
constexpr int ROUND_LOCKS_MAX = 64;

typedef enum { CLAIM_HELD, CLAIM_BUSY, CLAIM_NEEDS_GATE } Claim;

// What a session has queued is known only once the steps before have run.
static const Transaction *transaction_needed(const Step *step, const Session *session) {
    return step->flags & CMD_SESSION_KEYS ? session->transaction : nullptr;
}

ALWAYS_INLINE Claim try_keys(Access *access, const KeyRefs *keys, size_t first, size_t end,
                             uint32_t flags) {
    for (size_t i = first; i < end; i++) {
        uint64_t hash = keys->items[i].hash;
        if (UNLIKELY(!access_try_lock(access, store_partition_of(access->store, hash))))
            return CLAIM_BUSY;
        // Whoever it wakes must be served before anyone else can get at the key, and may need keys
        // of their own.
        if (flags & CMD_WRITE && blocking_may_wake(access, hash)) return CLAIM_NEEDS_GATE;
    }
    return CLAIM_HELD;
}

static NOINLINE bool may_skip_gate(const Executor *executor, const Step *step) {
    const Command *command = step->command;
    return command->may_skip_gate && command_accepts(command, step->arg_count) &&
           command->may_skip_gate(executor, step->args);
}

ALWAYS_INLINE Claim try_step(const Executor *executor, Access *access, const Plan *plan,
                             const Step *step) {
    if (UNLIKELY(step->flags & CMD_EXCLUSIVE) && !may_skip_gate(executor, step))
        return CLAIM_NEEDS_GATE;
    return try_keys(access, plan->keys, step->first_key, step->end_key, step->flags);
}

static Claim try_transaction(Access *access, const Transaction *transaction) {
    if (transaction->flags & (CMD_EXCLUSIVE | CMD_ROAMS)) return CLAIM_NEEDS_GATE;
    for (size_t i = 0; i < transaction->watches.count; i++) {
        uint64_t hash = transaction_watch_hash(transaction, i);
        if (!access_try_lock(access, store_partition_of(access->store, hash))) return CLAIM_BUSY;
    }
    return try_keys(access, &transaction->keys, 0, transaction->keys.count, transaction->flags);
}

static void want(Executor *executor, uint64_t hash) {
    vector_push(&executor->wanted, store_partition_of(executor->engine->store, hash));
}

// Waits if it must, so it never gives CLAIM_BUSY.
static Claim claim_first(Executor *executor, const Session *session, const Plan *plan,
                         const Step *step) {
    Access *access = executor->access;
    const Transaction *transaction = transaction_needed(step, session);
    for (;;) {
        Claim claim = transaction ? try_transaction(access, transaction)
                                  : try_step(executor, access, plan, step);
        if (LIKELY(claim != CLAIM_BUSY)) return claim;

        for (size_t i = step->first_key; i < step->end_key; i++)
            want(executor, plan->keys->items[i].hash);
        for (size_t i = 0; transaction && i < transaction->keys.count; i++)
            want(executor, transaction->keys.items[i].hash);
        for (size_t i = 0; transaction && i < transaction->watches.count; i++)
            want(executor, transaction_watch_hash(transaction, i));
        access_unlock_all(access);
        access_lock_all(access, &executor->wanted);
        vector_clear(&executor->wanted);
    }
}

// Combining collections takes so long that locking ahead would only keep other workers waiting.
static bool is_long_for_others(const Store *store, const Step *step) {
    return UNLIKELY(step->end_key - step->first_key > 1) && step->command->may_be_heavy &&
           !(step->flags & (CMD_FAST | CMD_LINEAR)) && store->partition_count > RANGE_PARTITIONS;
}

// Locks for the step at `first` at any cost, and for those after it while that is free.
// Returns the end of the round.
static size_t lock_round(Executor *executor, const Session *session, const Plan *plan,
                         size_t first) {
    Access *access = executor->access;
    const Step *step = &plan->steps[first];
    if (!(step->flags & CMD_EXCLUSIVE) || step->command->may_skip_gate) {
        access_enter(access);
        if (claim_first(executor, session, plan, step) == CLAIM_HELD) {
            if (step->flags & CMD_ROAMS) return first + 1;
            const Step *next = step + 1, *last = plan->steps + plan->count;
            while (next < last && access->held.count < ROUND_LOCKS_MAX &&
                   !(next->flags & CMD_ROAMS) && !is_long_for_others(access->store, next - 1) &&
                   try_step(executor, access, plan, next) == CLAIM_HELD)
                next++;
            return (size_t)(next - plan->steps);
        }
        access_leave(access);
    }
    access_enter_exclusive(access);
    return plan->count;
}

// CLIENT REPLY silences replies, but not the confirmations of subscriptions.
static void drop_unwanted_reply(Call *call, size_t reply_start) {
    Session *session = call->session;
    bool skips_next = session->flags & SESSION_SKIP_NEXT_REPLY;
    session->flags &= ~(skips_next ? SESSION_SKIP_NEXT_REPLY : SESSION_SKIP_REPLY);
    bool confirms = call->flags & CMD_PUBSUB && call->flags & CMD_SUBSCRIBED && !call->failed;
    if (!confirms) session->output.size = reply_start;
}

static NOINLINE void amend_reply(Call *call, size_t reply_start) {
    const Session *session = call->session;
    if (session->flags & SESSION_REPLY_LOST) reply_guard_report(call, reply_start);
    if (session->flags & (SESSION_REPLIES_OFF | SESSION_SKIP_REPLY))
        drop_unwanted_reply(call, MIN(reply_start, session->output.size));
}

static NOINLINE bool hand_to_helper(Call *call, size_t reply_start) {
    Session *session = call->session;
    session->output.size = MIN(reply_start, session->output.size);
    session->flags &= ~SESSION_REPLY_LOST;
    errand_start(call);
    return false;
}

// Returns false if the call has yet to run.
ALWAYS_INLINE bool admit_and_run(Call *call, Executor *executor, Session *session) {
    size_t reply_start = session->output.size;
    Admission admission = admit(call);
    if (UNLIKELY(admission == ADMIT_PARK)) {
        session->halted |= HALT_PARKED;
        return false;
    }
    if (LIKELY(admission == ADMIT_RUN)) {
        bool queues = session->flags & SESSION_IN_MULTI && !(call->flags & CMD_NOT_QUEUED);
        if (queues) transaction_queue(call);
        else call_run(call);
        executor_end_unit(executor);
        if (UNLIKELY(call->is_heavy)) return hand_to_helper(call, reply_start);
        if (UNLIKELY(call->needs_gate)) return admit_take_back(call), false;
    }
    if (UNLIKELY(session->flags & (SESSION_REPLIES_OFF | SESSION_SKIP_REPLY | SESSION_REPLY_LOST)))
        amend_reply(call, reply_start);
    return true;
}

// Returns false if the step has yet to run, in a later round.
static bool run_step(Executor *executor, Session *session, const Plan *plan, const Step *step) {
    if (UNLIKELY(step->arg_count == 0)) return true;
    if (UNLIKELY(inbox_has_mail(&session->inbox))) session_collect_mail(session);
    Call call = call_make(executor, session, step->command, step->args, step->arg_count);
    call_plan_keys(&call, plan->keys, step->first_key, step->end_key - step->first_key);
    session->last_command = step->command;
    bool concludes = UNLIKELY(session->errand) && errand_collect(&call);
    bool has_run = admit_and_run(&call, executor, session);
    // Also if it could not be concluded at once, or it might hold up what it waits for.
    if (UNLIKELY(concludes)) errand_end(session);
    return has_run;
}

static bool is_locked(Access *access, const Session *session, const Step *step) {
    const Transaction *transaction = transaction_needed(step, session);
    return LIKELY(!transaction) || access_is_exclusive(access) ||
           try_transaction(access, transaction) == CLAIM_HELD;
}

size_t batch_run(Executor *executor, Session *session, const RequestBatch *batch) {
    Plan plan;
    plan_make(&plan, executor, batch);
    size_t done = 0;
    Session *outer = reply_guard_watch(session);
    bool is_large = batch->count > 0 && batch->requests[batch->count - 1].end >= MEMORY_LARGE_BYTES;
    if (UNLIKELY(is_large)) session->flags |= SESSION_LARGE_INPUT;
    while (done < plan.count && session_is_ready(session)) {
        memory_check(executor);
        size_t end = lock_round(executor, session, &plan, done);
        plan_prefetch(&plan, done, end, executor, session->db);
        executor_tick(executor);
        const Step *first = &plan.steps[done];
        observer_begin_round(executor, session);
        relay_begin_round(session);
        while (done < end && session_is_ready(session) && !observer_round_is_slow(executor) &&
               is_locked(executor->access, session, &plan.steps[done]) &&
               run_step(executor, session, &plan, &plan.steps[done])) {
            bool may_have_grown = plan.steps[done++].flags & (CMD_DENYOOM | CMD_SESSION_KEYS);
            if (may_have_grown && UNLIKELY(memory_check_is_overdue(executor))) break;
        }
        observer_end_round(executor, session, first, plan.steps + done);
        relay_end_round(session, done);
        executor_leave(executor);
    }
    if (UNLIKELY(is_large)) session->flags &= ~SESSION_LARGE_INPUT;
    reply_guard_watch(outer);
    return done;
}

void batch_prefetch(Executor *executor, uint32_t db, const RequestBatch *batch) {
    Plan plan;
    plan_make(&plan, executor, batch);
    Access *access = executor->access;
    access_enter(access);
    size_t end = 0;
    for (; end < plan.count; end++) {
        const Step *step = &plan.steps[end];
        if (try_keys(access, plan.keys, step->first_key, step->end_key, 0) != CLAIM_HELD) break;
    }
    if (end > 0) plan_prefetch(&plan, 0, end, executor, db);
    access_leave(access);
}
