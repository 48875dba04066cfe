#include "commands/blocking.h"

#include "commands/acl.h"
#include "commands/alarms.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "commands/key_count.h"
#include "commands/stored_args.h"
#include "commands/tracking.h"
#include "store/interest.h"

typedef struct Place {
    Interest interest;
    struct Waiter *waiter;
} Place;

typedef struct Waiter {
    Wait wait;
    Session *session;
    const Command *command;
    StoredArgs stored;
    Replied (*give_up)(Call *call);
    TypeId type;
    bool blocks_again;
    int64_t retry_at_ms; // 0 for never.
    size_t place_count;
    Place places[]; // One in the queue of each distinct key.
} Waiter;

static const InterestKind waiting_kinds[] = {INTEREST_POP, INTEREST_READ};

static void set_retry(Waiter *waiter, Engine *engine, int64_t at_ms) {
    if (waiter->retry_at_ms) alarms_cancel(engine->retries, waiter, waiter->retry_at_ms);
    waiter->retry_at_ms = at_ms;
    if (at_ms && alarms_set(engine->retries, waiter, at_ms))
        mailbox_ring(&engine->executors.items[0]->mailbox);
}

static void waiter_free(Waiter *waiter, Executor *executor) {
    set_retry(waiter, executor->engine, 0);
    for (size_t i = 0; i < waiter->place_count; i++)
        interest_remove(executor->access, &waiter->places[i].interest);
    stored_args_free(&waiter->stored);
    mem_free(waiter);
}

static Call call_of(Waiter *waiter, Executor *executor, Buffer *reply) {
    Call call = call_make(executor, waiter->session, waiter->command,
                          stored_args_seal(&waiter->stored), waiter->stored.args.count);
    call.out.buffer = reply;
    call.waiter = waiter;
    return call;
}

static void abandon(Wait *wait, Executor *executor, RespWriter out) {
    Waiter *waiter = CONTAINER_OF(wait, Waiter, wait);
    Call call = call_of(waiter, executor, out.buffer);
    waiter->give_up(&call);
    call_count(&call, 1);
    waiter_free(waiter, executor);
}

static Waiter *waiter_at(Link *link) { return CONTAINER_OF(link, Place, interest.link)->waiter; }

static void join_queue(Waiter *waiter, Access *access, InterestKind kind, Slice name) {
    InterestQueue *queue = interest_queue(access, kind, name, keyhash(name));
    if (queue && waiter_at(queue->members.previous) == waiter) return; // A key named twice.
    Place *place = &waiter->places[waiter->place_count++];
    place->waiter = waiter;
    interest_add(access, &place->interest, kind, waiter->session->db, name);
}

Replied call_block(Call *call, BlockOn on) {
    if (call->waiter) {
        call_count(call, -1);
        call->waiter->blocks_again = true;
        set_retry(call->waiter, call->executor->engine, on.retry_at_ms);
        return REPLIED;
    }
    if (!on.give_up) on.give_up = reply_null_array;
    if (call->nested || call->session->flags & SESSION_REPLAY)
        return on.null_if_nested ? reply_null(call) : on.give_up(call);

    Waiter *waiter = mem_alloc(sizeof *waiter + on.key_count * sizeof(Place));
    *waiter = (Waiter){.wait.abandon = abandon,
                       .session = call->session,
                       .command = call->command,
                       .give_up = on.give_up,
                       .type = on.type};
    stored_args_add(&waiter->stored, on.args ? on.args : call->args, call->arg_count);
    InterestKind kind = on.on_any_change ? INTEREST_READ : INTEREST_POP;
    for (size_t i = 0; i < on.key_count; i++)
        join_queue(waiter, call->executor->access, kind, arg(call, on.first_key + i));
    set_retry(waiter, call->executor->engine, on.retry_at_ms);
    call_count(call, -1);
    session_suspend(call->session, &waiter->wait, on.timeout_ms);
    return REPLIED;
}

bool call_has_blocked(const Call *call) {
    if (call->waiter) return call->waiter->blocks_again;
    return call->session->wait && call->session->wait->abandon == abandon;
}

bool blocking_may_wake(const Access *access, uint64_t hash) {
    const Interests *interests = interests_near(access, hash);
    return UNLIKELY(interests) && (table_may_have(&interests->queues[INTEREST_POP], hash) ||
                                   table_may_have(&interests->queues[INTEREST_READ], hash));
}

static void note_ready(Executor *executor, uint32_t db, Slice name) {
    // A script that pushes many times in a row needs its waiters served only once.
    if (executor->ready.count > executor->ready_served) {
        const ReadyKey *last = &executor->ready.items[executor->ready.count - 1];
        if (last->db == db && slice_equal(last->name, name)) return;
    }
    vector_push(&executor->ready, (ReadyKey){db, {mem_copy_text(name), name.size}});
}

void blocking_signal(Executor *executor, const Key *key) {
    if (blocking_may_wake(executor->access, key->hash)) note_ready(executor, key->db, key->name);
}

typedef struct DatabaseSignal {
    Executor *executor;
    uint32_t db;
} DatabaseSignal;

static void note_queue_ready(InterestQueue *queue, void *context) {
    const DatabaseSignal *signal = context;
    note_ready(signal->executor, signal->db, queue->name);
}

void blocking_signal_database(Executor *executor, uint32_t db) {
    for (size_t i = 0; i < COUNT_OF(waiting_kinds); i++)
        interest_each_queue(executor->access, waiting_kinds[i], note_queue_ready,
                            &(DatabaseSignal){executor, db});
}

static void run_again(Executor *executor, Waiter *waiter) {
    Session *session = waiter->session;
    Buffer reply = {};
    Call call = call_of(waiter, executor, &reply);
    waiter->blocks_again = false;
    tracking_hold(session);
    if (acl_admits(&call, ACL_DIRECT)) call_run(&call);
    else executor->command_stats[call.command->id].rejected++;
    effects_end_unit(&executor->effects);
    if (!waiter->blocks_again) {
        waiter_free(waiter, executor);
        session_resume(session, buffer_slice(&reply));
    }
    tracking_release(session);
    buffer_free(&reply);
}

static void serve_queue(Executor *executor, InterestKind kind, ReadyKey ready) {
    Key key = {.name = ready.name, .hash = keyhash(ready.name), .db = ready.db};
    InterestQueue *queue = interest_queue(executor->access, kind, key.name, key.hash);
    if (!queue) return;
    // Serving a waiter removes it and no other; with the last one, the queue may go too.
    for (Link *link = queue->members.next, *next; link; link = next) {
        next = link->next == &queue->members ? nullptr : link->next;
        Waiter *waiter = waiter_at(link);
        if (CONTAINER_OF(link, Interest, link)->db != key.db) continue;
        if (kind == INTEREST_POP) {
            store_find(executor->access, &key);
            if (!key_exists(&key)) return;
            if (key.value.type != waiter->type) continue;
        }
        run_again(executor, waiter);
    }
}

// Serving one key may make more ready, as with BLMOVE.
void blocking_serve(Executor *executor) {
    while (executor->ready_served < executor->ready.count) {
        ReadyKey ready = executor->ready.items[executor->ready_served++];
        for (size_t i = 0; i < COUNT_OF(waiting_kinds); i++)
            serve_queue(executor, waiting_kinds[i], ready);
        mem_free((char *)ready.name.data);
    }
    executor->ready.count = executor->ready_served = 0;
}

int64_t blocking_next_retry_ms(const Executor *executor) {
    return alarms_next_ms(executor->engine->retries);
}

// Its keys are made ready, rather than the waiter run, so that those ahead of it keep their turn.
// Serving them at once sets the other waiters' retries anew, so each queue is gone through once.
void blocking_retry(Executor *executor) {
    executor_enter_exclusive(executor);
    int64_t due_ms = executor->engine->obstacles & OBSTACLE_BUSY ? INT64_MIN : executor->now_ms;
    for (Waiter *waiter; (waiter = alarms_take_due(executor->engine->retries, due_ms));) {
        for (size_t i = 0; i < waiter->place_count; i++)
            note_ready(executor, waiter->session->db, waiter->places[i].interest.queue->name);
        blocking_serve(executor);
    }
    executor_leave(executor);
}

// ---- INFO

typedef struct Census {
    const Access *access;
    KeyCount awaited, awaited_by_groups; // Deleting a key wakes those who read it as a group.
} Census;

static void count_members(Census *census, const InterestQueue *queue, const void *name) {
    for (Link *link = queue->members.next; link != &queue->members; link = link->next) {
        const Interest *interest = CONTAINER_OF(link, Interest, link);
        key_count_add(&census->awaited, interest, name);
        if (slice_is(waiter_at(link)->command->full_name, "xreadgroup"))
            key_count_add(&census->awaited_by_groups, interest, name);
    }
}

// A name that has a queue of each kind is counted at the first kind.
static void count_name(InterestQueue *queue, void *context) {
    Census *census = context;
    InterestKind other_kind = queue->kind == INTEREST_POP ? INTEREST_READ : INTEREST_POP;
    InterestQueue *other = interest_queue(census->access, other_kind, queue->name, queue->hash);
    if (other && queue->kind == INTEREST_READ) return;
    count_members(census, queue, queue);
    if (other) count_members(census, other, queue);
}

INFO_FIELDS(blocking, INFO_CLIENTS) {
    const Store *store = executor->engine->store;
    Census census = {executor->access, key_count_begin(store), key_count_begin(store)};
    for (size_t i = 0; i < COUNT_OF(waiting_kinds); i++)
        interest_each_queue(executor->access, waiting_kinds[i], count_name, &census);
    info_int(out, "total_blocking_keys", key_count_end(&census.awaited));
    info_int(out, "total_blocking_keys_on_nokey", key_count_end(&census.awaited_by_groups));
}
