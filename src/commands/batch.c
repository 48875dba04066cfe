#include "commands/batch.h"

#include "commands/admit.h"
#include "commands/blocking.h"
#include "commands/plan.h"
#include "commands/transaction.h"

// A round takes no further step once it holds this many locks; more would get in others' way.
enum { ROUND_LOCKS_MAX = 64 };

typedef enum { CLAIM_HELD, CLAIM_BUSY, CLAIM_NEEDS_GATE } Claim;

// The keys that a step needs: some of a plan or a transaction, and perhaps a transaction's watches.
typedef struct Needs {
    const KeyRefs *keys;
    size_t first, end;
    const Transaction *watcher;
    uint32_t flags;
} Needs;

static Needs own_needs(const Plan *plan, const Step *step) {
    return (Needs){plan->keys, step->first_key, step->end_key, .flags = step->flags};
}

// What a session has queued is known only once the steps before have run.
static Needs needs_now(const Plan *plan, const Step *step, const Session *session) {
    const Transaction *transaction = session->transaction;
    if (!(step->flags & CMD_SESSION_KEYS) || !transaction) return own_needs(plan, step);
    uint32_t flags = transaction->flags | (transaction->flags & CMD_ROAMS ? CMD_EXCLUSIVE : 0);
    return (Needs){&transaction->keys, 0, transaction->keys.count, transaction, flags};
}

static size_t watch_count(const Needs *needs) {
    return needs->watcher ? needs->watcher->watches.count : 0;
}

ALWAYS_INLINE Claim try_claim(Access *access, const Needs *needs) {
    const Store *store = access->store;
    if (UNLIKELY(needs->flags & CMD_EXCLUSIVE)) return CLAIM_NEEDS_GATE;
    for (size_t i = needs->first; i < needs->end; i++) {
        uint64_t hash = needs->keys->items[i].hash;
        if (UNLIKELY(!access_try_lock(access, store_partition_of(store, hash)))) return CLAIM_BUSY;
        // Whoever it wakes must be served before anyone else can get at the key, and may need keys
        // of their own.
        if (needs->flags & CMD_WRITE && blocking_may_wake(access, hash)) return CLAIM_NEEDS_GATE;
    }
    for (size_t i = 0; i < watch_count(needs); i++) {
        uint64_t hash = transaction_watch_hash(needs->watcher, i);
        if (!access_try_lock(access, store_partition_of(store, hash))) return CLAIM_BUSY;
    }
    return CLAIM_HELD;
}

static NOINLINE Claim wait_for_claim(Executor *executor, const Needs *needs) {
    const Store *store = executor->engine->store;
    PartitionList *wanted = &executor->wanted;
    for (size_t i = needs->first; i < needs->end; i++)
        vector_push(wanted, store_partition_of(store, needs->keys->items[i].hash));
    for (size_t i = 0; i < watch_count(needs); i++)
        vector_push(wanted, store_partition_of(store, transaction_watch_hash(needs->watcher, i)));
    access_unlock_all(executor->access);
    access_lock_all(executor->access, wanted);
    vector_clear(wanted);
    return try_claim(executor->access, needs);
}

// Locks for the step at `first` at any cost, and for those after it while that is free.
// Returns the end of the round.
static size_t lock_round(Executor *executor, const Session *session, const Plan *plan,
                         size_t first) {
    Access *access = executor->access;
    const Step *step = &plan->steps[first];
    Needs needs = needs_now(plan, step, session);
    if (!(needs.flags & CMD_EXCLUSIVE)) {
        access_enter(access);
        Claim claim = try_claim(access, &needs);
        if (claim == CLAIM_BUSY) claim = wait_for_claim(executor, &needs);
        if (claim == CLAIM_HELD) {
            size_t end = first + 1;
            if (step->flags & CMD_ROAMS) return end;
            for (; end < plan->count && access->held.count < ROUND_LOCKS_MAX; end++) {
                needs = own_needs(plan, &plan->steps[end]);
                if (needs.flags & CMD_ROAMS || try_claim(access, &needs) != CLAIM_HELD) break;
            }
            return end;
        }
        access_leave(access);
    }
    access_enter_exclusive(access);
    return plan->count;
}

// CLIENT REPLY silences replies, but not the confirmations of subscriptions.
static NOINLINE void drop_unwanted_reply(Call *call, size_t reply_start) {
    Session *session = call->session;
    bool skips_next = session->flags & SESSION_SKIP_NEXT_REPLY;
    session->flags &= ~(skips_next ? SESSION_SKIP_NEXT_REPLY : SESSION_SKIP_REPLY);
    bool confirms = call->flags & CMD_PUBSUB && call->flags & CMD_SUBSCRIBED && !call->failed;
    if (!confirms) session->output.size = reply_start;
}

// Returns false if the step was parked.
static bool run_step(Executor *executor, Session *session, const Plan *plan, const Step *step) {
    if (UNLIKELY(step->arg_count == 0)) return true;
    if (UNLIKELY(inbox_has_mail(&session->inbox))) session_collect_mail(session);
    Call call = call_make(executor, session, step->command, step->args, step->arg_count);
    call_plan_keys(&call, plan->keys, step->first_key, step->end_key - step->first_key);
    size_t reply_start = session->output.size;
    session->last_command = step->command;

    Admission admission = admit(&call);
    if (UNLIKELY(admission == ADMIT_PARK)) {
        session->halted |= HALT_PARKED;
        return false;
    }
    if (LIKELY(admission == ADMIT_RUN)) {
        bool queues = session->flags & SESSION_IN_MULTI && !(step->flags & CMD_NOT_QUEUED);
        if (queues) transaction_queue(&call);
        else call_run(&call);
        executor_end_unit(executor);
    }
    if (UNLIKELY(session->flags & (SESSION_REPLIES_OFF | SESSION_SKIP_REPLY)))
        drop_unwanted_reply(&call, reply_start);
    return true;
}

static bool is_locked(Executor *executor, const Session *session, const Plan *plan,
                      const Step *step) {
    if (LIKELY(!(step->flags & CMD_SESSION_KEYS)) || access_is_exclusive(executor->access))
        return true;
    Needs needs = needs_now(plan, step, session);
    return try_claim(executor->access, &needs) == CLAIM_HELD;
}

size_t batch_run(Executor *executor, Session *session, const RequestBatch *batch) {
    Plan plan;
    plan_make(&plan, executor, batch);
    size_t done = 0;
    while (done < plan.count && session_is_ready(session)) {
        size_t end = lock_round(executor, session, &plan, done);
        plan_prefetch(&plan, done, end, executor->engine->store, session->db);
        executor_tick(executor);
        while (done < end && session_is_ready(session) &&
               is_locked(executor, session, &plan, &plan.steps[done]) &&
               run_step(executor, session, &plan, &plan.steps[done]))
            done++;
        executor_leave(executor);
    }
    return done;
}
