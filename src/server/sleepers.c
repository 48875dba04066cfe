#include "server/sleepers.h"

static void abandon(Wait *wait, Executor *executor, RespWriter out) {
    Sleeper *sleeper = CONTAINER_OF(wait, Sleeper, wait);
    if (sleeper->on_timeout) sleeper->on_timeout(sleeper, executor, out);
    else resp_error(out, SLICE("ERR the wait was given up"));
    link_remove(&sleeper->link);
    mem_free(sleeper);
}

Replied sleeper_add(Link *list, Call *call, Sleeper sleeper, int64_t timeout_ms) {
    Sleeper *copy = mem_alloc(sizeof *copy);
    *copy = sleeper;
    copy->wait.abandon = abandon;
    copy->session = call->session;
    link_append(list, &copy->link);
    session_suspend(call->session, &copy->wait, timeout_ms);
    return REPLIED;
}

void sleeper_wake(Sleeper *sleeper, Slice reply) {
    session_resume(sleeper->session, reply);
    link_remove(&sleeper->link);
    mem_free(sleeper);
}

void sleepers_wake_all(Link *list, Slice reply) {
    while (!link_is_alone(list)) sleeper_wake(CONTAINER_OF(list->next, Sleeper, link), reply);
}
