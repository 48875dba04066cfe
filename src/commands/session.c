#include "commands/session.h"

#include "base/check.h"
#include "commands/acl_user.h"
#include "commands/errand.h"
#include "commands/error_stats.h"
#include "commands/executor.h"
#include "commands/monitor.h"
#include "commands/pubsub.h"
#include "commands/tracking.h"
#include "commands/transaction.h"
#include "store/reaper.h"

void session_init(Session *session, Executor *executor) {
    *session = (Session){.timeout_at_ms = NEVER};
    inbox_init(&session->inbox, &executor->mailbox);
}

void session_withdraw(Session *session, Executor *executor) {
    ASSERT(access_is_exclusive(executor->access));
    transaction_end(session, executor);
    pubsub_withdraw(executor->engine->pubsub, session);
    tracking_stop(executor->engine, session);
    monitors_withdraw(executor->engine->monitors, session);
}

void session_close(Session *session, Executor *executor) {
    // Most sessions are registered nowhere, and go without stopping the other workers.
    if (session->halted & HALT_SUSPENDED || session->subscriptions ||
        session->is_known_to_tracking || session->flags & SESSION_MONITOR ||
        transaction_watch_count(session) > 0) {
        executor_enter_exclusive(executor);
        session_abandon_wait(session, executor, nullptr);
        session_withdraw(session, executor);
        tracking_forget(executor->engine, session);
        executor_leave(executor);
    }
    if (session->errand) errand_end(session);
    wants_give_up(&session->wants, executor->engine);
    transaction_free(session->transaction);
    user_release(session->user);
    inbox_destroy(&session->inbox);
    reaper_free_buffer(executor->engine->reaper, &session->output);
    mem_free(session->address);
    mem_free(session->name);
    mem_free(session->library_name);
    mem_free(session->library_version);
}

bool session_label_is_valid(Slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < '!' || text.data[i] > '~') return false;
    return true;
}

void session_label(char **label, Slice text) {
    mem_free(*label);
    *label = text.size ? mem_copy_text(text) : nullptr;
}

const char *session_address(Session *session, const Executor *executor) {
    if (!session->address) {
        Buffer text = {};
        if (session->id) executor->engine->write_address(session, &text);
        session->address = mem_copy_text(buffer_slice(&text));
        buffer_free(&text);
    }
    return session->address;
}

void session_collect_mail(Session *session) {
    session->flags |= SESSION_SCREENED; // The mail may be word that its user has changed.
    if (inbox_collect(&session->inbox, &session->output)) {
        session->halted &= ~(HALT_SUSPENDED | HALT_ERRAND);
        session->timeout_at_ms = NEVER;
    }
    // An errand that is back must not keep its keys until the client cares to read.
    if (session->errand && !session->halted && !session_is_ready(session)) errand_end(session);
}

Wants session_unpark(Session *session) {
    Wants wants = session->wants;
    session->wants = (Wants){};
    session->halted &= ~HALT_PARKED;
    return wants;
}

void wants_give_up(Wants *wants, Engine *engine) {
    if (wants->count == 0) return;
    bool has_freed_any = false;
    VECTOR_EACH (wants, name)
        has_freed_any |= pins_unmark(&engine->store->pins, MARK_WANTED, *name);
    vector_free(wants);
    if (has_freed_any) engine_unpark(engine);
}

void session_suspend(Session *session, Wait *wait, int64_t timeout_ms) {
    ASSERT(!session->wait);
    session->wait = wait;
    session->halted |= HALT_SUSPENDED;
    // Rounded up, so that it is never early.
    session->timeout_at_ms = clock_monotonic_ms() + 1;
    if (timeout_ms == 0 || !add_int64(&session->timeout_at_ms, timeout_ms))
        session->timeout_at_ms = NEVER;
}

void session_resume(Session *session, Slice reply) {
    session->wait = nullptr;
    inbox_post(&session->inbox, session->flags & SESSION_REPLIES_OFF ? SLICE("") : reply, true);
}

bool session_abandon_wait(Session *session, Executor *executor, const char *error) {
    ASSERT(access_is_exclusive(executor->access));
    if (!session->wait) return false;
    Buffer reply = {};
    RespWriter out = {&reply, session->resp3};
    session->wait->abandon(session->wait, executor, out);
    if (error) {
        reply.size = 0;
        error_stats_add(executor, slice_of(error));
        resp_error(out, slice_of(error));
    }
    session_resume(session, buffer_slice(&reply));
    buffer_free(&reply);
    return true;
}

void session_give_up(Session *session, Executor *executor) {
    executor_enter_exclusive(executor);
    session_abandon_wait(session, executor, nullptr);
    executor_leave(executor);
}
