#include "server/idle.h"

#include "base/log.h"
#include "base/setting.h"
#include "server/connection.h"
#include "server/server.h"

constexpr int SWEEP_PAUSE_MS = 500;

// A worker may be asleep with no time set for waking.
static bool wake_workers(Server *server, Buffer *) {
    VECTOR_EACH (&server->workers, worker) mailbox_ring(&(*worker)->executor->mailbox);
    return true;
}

SETTING(timeout_seconds, .name = "timeout", .kind = SETTING_INTEGER, .initial = "0", .min = 0,
        .max = INT32_MAX, .apply = wake_workers,
        .summary = "Seconds after which an idle client is closed, unless it is blocked, "
                   "subscribed, a monitor or a replica; 0 for never.");

int64_t idle_next_sweep_ms(const Worker *worker) {
    return setting_is_on(&timeout_seconds) ? worker->swept_ms + SWEEP_PAUSE_MS : NEVER;
}

// For these, the silence is the server's.
static bool is_waiting(const Session *session) {
    return session->halted & (HALT_SUSPENDED | HALT_PARKED | HALT_ERRAND) ||
           session->flags & (SESSION_SUBSCRIBED | SESSION_MONITOR | SESSION_REPLICA);
}

void idle_sweep(Worker *worker) {
    int64_t timeout_ms = 1000 * setting_number(&timeout_seconds);
    worker->swept_ms = worker->turn_ms;
    lock_acquire(&worker->server->clients.lock);
    VECTOR_EACH (&worker->connections, each) {
        int64_t idle_ms = worker->turn_ms - counter_get(&(*each)->active_ms);
        if (timeout_ms == 0 || idle_ms <= timeout_ms || is_waiting(&(*each)->session)) continue;
        log_verbose("Closing an idle client");
        connection_kill(*each);
    }
    lock_release(&worker->server->clients.lock);
}
