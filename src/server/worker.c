#include "server/worker.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "base/check.h"
#include "base/heap.h"
#include "base/thread.h"
#include "commands/batch.h"
#include "commands/clock_step.h"
#include "commands/expiry.h"
#include "commands/janitor.h"
#include "commands/memory_limit.h"
#include "server/connection.h"
#include "server/doorman.h"
#include "server/idle.h"
#include "server/persistence.h"
#include "server/repl_feed.h"
#include "server/server.h"
#include "server/tls.h"

constexpr int EVENTS_MAX = 256;
constexpr int ACCEPTS_PER_TURN = 64;

// So much output is sent while it is still in the cache, and not at the end of the turn, unless
// that would cost a sync which the turn's writes could have shared.
constexpr int LONG_REPLY_BYTES = 64 << 10;

// Expiry gets as much of a turn as the clients took, so that it keeps up with them, but no less
// than this, and no more than would be felt.
constexpr int EXPIRY_MIN_US = 200;
constexpr int EXPIRY_MAX_US = 5000;

// The system's clock may be set while a worker sleeps until a key's deadline.
constexpr int EXPIRY_SLEEP_MAX_MS = 1000;

// An event's data is a Connection's address, or one of these small numbers.
enum { EVENT_BELL, EVENT_FIRST_LISTENER, EVENT_LOWEST_ADDRESS = 1 << 16 };

static bool watch(const Worker *worker, int operation, int fd, uint32_t events, uint64_t data) {
    struct epoll_event event = {.events = events, .data.u64 = data};
    return epoll_ctl(worker->epoll_fd, operation, fd, &event) == 0;
}

void worker_watch_listeners(const Worker *worker, size_t first) {
    const Listeners *listeners = &worker->server->listeners;
    for (size_t i = first; i < listeners->open.count; i++) {
        bool ok = watch(worker, EPOLL_CTL_ADD, listeners->open.items[i].fd,
                        EPOLLIN | EPOLLEXCLUSIVE, EVENT_FIRST_LISTENER + i);
        ASSERT(ok);
    }
}

static void serve_others(Session *busy);

Worker *worker_new(Server *server, uint32_t range) {
    Worker *worker = mem_zalloc_aligned(sizeof *worker);
    worker->server = server;
    worker->executor = executor_new(server->engine);
    worker->executor->serve_others = serve_others;
    worker->executor->access->passes_reservations = true;
    worker->range = range;
    worker->read_buffer = mem_alloc(WORKER_READ_BYTES);
    worker->timers = min_tree_new(nullptr, 1);
    link_init(&worker->runnable);
    link_init(&worker->due);
    link_init(&worker->parked);
    link_init(&worker->touched);
    link_init(&worker->arrivals);

    worker->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    bool ok = watch(worker, EPOLL_CTL_ADD, worker->executor->mailbox.bell, EPOLLIN, EVENT_BELL);
    ASSERT(ok);
    worker_watch_listeners(worker, 0);
    return worker;
}

static void touch(Worker *worker, Connection *connection) {
    if (link_is_alone(&connection->in_touched))
        link_append(&worker->touched, &connection->in_touched);
}

static Connection *pop_queue(Link *queue) {
    if (link_is_alone(queue)) return nullptr;
    Connection *connection = CONTAINER_OF(queue->next, Connection, in_queue);
    link_remove(&connection->in_queue);
    return connection;
}

static Worker *least_loaded(Worker *worker) {
    Worker *best = worker;
    VECTOR_EACH (&worker->server->workers, other) {
        if ((*other)->load < best->load) best = *other;
    }
    return best;
}

// Once it is listed it may get mail, and whoever collects that must find it among the arrivals.
static bool hand_over(Worker *owner, Connection *connection) {
    lock_acquire(&owner->arrivals_lock);
    owner->has_arrivals = true;
    bool has_room = clients_add(&owner->server->clients, connection);
    if (has_room) {
        owner->load++;
        link_append(&owner->arrivals, &connection->in_queue);
    }
    lock_release(&owner->arrivals_lock);
    mailbox_ring(&owner->executor->mailbox);
    return has_room;
}

static void accept_clients(Worker *worker, size_t index) {
    Server *server = worker->server;
    Listener listener;
    for (int i = 0, fd; i < ACCEPTS_PER_TURN; i++) {
        if ((fd = listener_accept(&server->listeners, index, &listener)) < 0) return;
        Worker *owner = least_loaded(worker);
        Connection *connection = connection_new(owner, fd, listener.is_unix);
        if (listener.is_tls) transport_accept_tls(&connection->transport, tls_new(TLS_ACCEPTS));
        doorman_greet(connection);
        if (hand_over(owner, connection)) continue;
        listener_turn_away(fd);
        connection->transport.fd = -1;
        connection_free(connection);
    }
}

static void adopt_arrivals(Worker *worker) {
    if (!worker->has_arrivals) return;
    lock_acquire(&worker->arrivals_lock);
    for (Connection *connection; (connection = pop_queue(&worker->arrivals));) {
        connection->slot = (uint32_t)worker->connections.count;
        vector_push(&worker->connections, connection);
        touch(worker, connection);
    }
    worker->has_arrivals = false;
    lock_release(&worker->arrivals_lock);

    if (worker->timers->leaf_count >= worker->connections.count) return;
    MinTree *timers = min_tree_new(worker->timers, worker->connections.capacity);
    min_tree_free(worker->timers);
    worker->timers = timers;
}

static void close_connection(Worker *worker, Connection *connection) {
    Connection *last = worker->connections.items[--worker->connections.count];
    min_tree_set(worker->timers, connection->slot, last->timer_ms);
    min_tree_set(worker->timers, last->slot, NEVER);
    last->slot = connection->slot;
    worker->connections.items[last->slot] = last;
    worker->load--;
    link_remove(&connection->in_queue);
    link_remove(&connection->in_touched);
    connection_free(connection);
}

static void handle_event(Worker *worker, const struct epoll_event *event) {
    uint64_t data = event->data.u64;
    if (data == EVENT_BELL) {
        mailbox_silence_bell(&worker->executor->mailbox);
    } else if (data < EVENT_LOWEST_ADDRESS) {
        accept_clients(worker, data - EVENT_FIRST_LISTENER);
    } else {
        Connection *connection = event->data.ptr;
        if (event->events != EPOLLOUT && connection_wants_to_read(connection))
            connection_read(connection);
        if (connection_wants_to_run(connection) && link_is_alone(&connection->in_queue))
            link_append(&worker->runnable, &connection->in_queue);
        touch(worker, connection);
        // A blocked client that has gone must get nothing that a later event of this turn pushes.
        if (UNLIKELY(connection->input_ended && connection->session.halted & HALT_SUSPENDED)) {
            session_give_up(&connection->session, worker->executor);
            connection->killed = true;
        }
    }
}

static void time_out_waits(Worker *worker) {
    while (min_tree_min(worker->timers) <= worker->turn_ms) {
        Connection *connection = worker->connections.items[min_tree_find_min(worker->timers)];
        // The timer may be that of an earlier wait, which was answered in this turn.
        bool is_due = connection->session.timeout_at_ms <= worker->turn_ms;
        if (is_due && transport_is_shaking_hands(&connection->transport)) connection->killed = true;
        else if (is_due) session_give_up(&connection->session, worker->executor);
        min_tree_set(worker->timers, connection->slot, connection->timer_ms = NEVER);
        touch(worker, connection);
    }
}

// Inside the gate, because whoever posted a reply journals its effects before leaving the gate.
static void collect_mail(Worker *worker) {
    Executor *executor = worker->executor;
    if (!mailbox_next_unread(&executor->mailbox)) return;
    access_enter(executor->access);
    // Bounded, since other workers may keep posting.
    Inbox *inbox;
    for (size_t left = worker->load; left > 0 && (inbox = mailbox_next_unread(&executor->mailbox));
         left--) {
        Connection *connection = CONTAINER_OF(inbox, Connection, session.inbox);
        Session *session = &connection->session;
        if (session->halted & HALT_SUSPENDED && session->last_command->flags & CMD_WRITE)
            connection_note_write(connection, session->output.size);
        session_collect_mail(session);
        adopt_arrivals(worker); // It may have been killed before it was adopted.
        touch(worker, connection);
    }
    access_leave(executor->access);
}

// Before any command runs, or it could use up the news that one parked in this turn is waiting for.
static void unpark(Worker *worker) {
    _Atomic bool *unparked = &worker->executor->mailbox.unparked;
    if (*unparked && atomic_exchange(unparked, false))
        link_move_all(&worker->runnable, &worker->parked);
}

// Prefetches for the first connections of the queue, and returns how many it has passed.
static size_t prefetch_next(Worker *worker, const Link *queue) {
    if (queue->next == queue->previous) return 1; // One client alone has nothing to gain.
    RequestBatch *batch = &worker->batch;
    request_batch_clear(batch);
    uint32_t db = CONTAINER_OF(queue->next, Connection, in_queue)->session.db;
    size_t passed = 0;
    for (Link *link = queue->next; link != queue && batch->count < BATCH_REQUESTS_MAX;
         link = link->next, passed++) {
        const Connection *connection = CONTAINER_OF(link, Connection, in_queue);
        if (connection->session.db == db) connection_peek(connection, batch);
    }
    if (batch->count > 1) batch_prefetch(worker->executor, db, batch);
    return passed;
}

static NOINLINE void retry_parked(Worker *worker, Connection *connection) {
    Wants wants = session_unpark(&connection->session);
    connection->is_parked = false;
    connection_run(connection);
    wants_give_up(&wants, worker->executor->engine);
}

static void send_replies(Worker *worker);

static void run_backlogs(Worker *worker) {
    Link *due = &worker->due;
    link_move_all(due, &worker->runnable);
    for (size_t prefetched = 0; !link_is_alone(due); prefetched--) {
        if (prefetched == 0) prefetched = prefetch_next(worker, due);
        Connection *connection = pop_queue(due);
        if (UNLIKELY(connection->session.halted & HALT_PARKED)) retry_parked(worker, connection);
        else connection_run(connection);
        touch(worker, connection);
        if (UNLIKELY(session_unsent(&connection->session) >= LONG_REPLY_BYTES) &&
            !journal_commit_would_sync(worker->server->persistence->journal))
            send_replies(worker);
    }
}

static bool watch_connection(Worker *worker, Connection *connection) {
    uint32_t old = connection->watched_events;
    uint32_t events = (connection_wants_to_read(connection) ? EPOLLIN : 0) |
                      (connection_wants_to_write(connection) ? EPOLLOUT : 0);
    if (LIKELY(events == old)) return true;
    connection->watched_events = events;
    // Hang-ups are reported whatever is asked for, so wanting nothing means leaving the set.
    int operation = !old ? EPOLL_CTL_ADD : events ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;
    return watch(worker, operation, connection->transport.fd, events, (uintptr_t)connection);
}

// Arranges for whatever the connection waits for next.
static void schedule(Worker *worker, Connection *connection) {
    const Session *session = &connection->session;
    if (connection_is_finished(connection) || !watch_connection(worker, connection)) {
        close_connection(worker, connection);
        return;
    }
    if (connection->timer_ms != session->timeout_at_ms) {
        connection->timer_ms = session->timeout_at_ms;
        min_tree_set(worker->timers, connection->slot, connection->timer_ms);
    }
    if (!link_is_alone(&connection->in_queue)) return;
    if (session->halted & HALT_PARKED) {
        link_append(&worker->parked, &connection->in_queue);
        connection->is_parked = true;
    } else if (connection_wants_to_run(connection)) {
        link_append(&worker->runnable, &connection->in_queue);
    }
}

// No reply leaves before the log has all that it could tell of, and so a read's waits too.
static void send_replies(Worker *worker) {
    bool is_logged = journal_commit(worker->server->persistence->journal);
    while (!link_is_alone(&worker->touched)) {
        Connection *connection = CONTAINER_OF(worker->touched.next, Connection, in_touched);
        link_remove(&connection->in_touched);
        if (UNLIKELY(!is_logged))
            connection_take_back_replies(connection, worker->executor->engine->log_error);
        if (UNLIKELY(connection->feed)) feed_write(connection->feed);
        else connection_write(connection);
        schedule(worker, connection);
    }
}

static void expire_keys(Worker *worker, int64_t turn_start_us) {
    int64_t next_ms = expiry_next_ms(worker->executor, worker->range);
    if (next_ms == NEVER || next_ms > clock_unix_ms()) return;
    int64_t spent_us = clock_monotonic_us() - turn_start_us;
    expiry_run(worker->executor, worker->range, MIN(MAX(spent_us, EXPIRY_MIN_US), EXPIRY_MAX_US));
}

// For epoll_wait. The mailbox is armed, so anything that this misses rings the bell.
static int sleep_ms(Worker *worker) {
    if (!link_is_alone(&worker->runnable) || worker->has_arrivals || worker->server->stopping ||
        mailbox_has_work(&worker->executor->mailbox))
        return 0;
    int64_t timer_ms = min_tree_min(worker->timers), sweep_ms = idle_next_sweep_ms(worker);
    timer_ms = MIN(timer_ms, sweep_ms);
    int64_t expiry_ms = expiry_next_ms(worker->executor, worker->range), ms = INT32_MAX;
    if (timer_ms == NEVER && expiry_ms == NEVER) return -1;
    if (expiry_ms != NEVER) {
        int64_t now_ms = clock_unix_ms();
        ms = MIN(MAX(expiry_ms, now_ms) - now_ms, EXPIRY_SLEEP_MAX_MS);
    }
    if (timer_ms != NEVER) {
        int64_t left_ms = timer_ms - clock_monotonic_ms();
        ms = MIN(ms, MAX(left_ms, 0));
    }
    return (int)ms;
}

// A turn inside this one may close connections, so it ends the loop; epoll reports the rest again.
static void handle_events(Worker *worker, const struct epoll_event *events, int count) {
    uint64_t inner_turns = worker->inner_turns;
    for (int i = 0; i < count && worker->inner_turns == inner_turns; i++)
        handle_event(worker, &events[i]);
}

// Until it is next touched, no turn reads from it, writes to it or closes it.
static void set_aside(Worker *worker, Connection *connection) {
    link_remove(&connection->in_queue);
    link_remove(&connection->in_touched);
    if (connection->watched_events) watch(worker, EPOLL_CTL_DEL, connection->transport.fd, 0, 0);
    connection->watched_events = 0;
}

// A turn inside that of a busy script, whose connection still has the read buffer and the batch.
// Timers and mail wait for the script's end.
static void serve_others(Session *busy) {
    Connection *connection = CONTAINER_OF(busy, Connection, session);
    Worker *worker = connection->worker;
    set_aside(worker, connection);
    char *lent_buffer = worker->read_buffer;
    RequestBatch lent_batch = worker->batch;
    worker->read_buffer = mem_alloc(WORKER_READ_BYTES);
    worker->batch = (RequestBatch){};
    worker->inner_turns++;
    worker->turn_ms = clock_monotonic_ms();

    struct epoll_event events[EVENTS_MAX];
    handle_events(worker, events, epoll_wait(worker->epoll_fd, events, EVENTS_MAX, 0));
    adopt_arrivals(worker);
    run_backlogs(worker);
    send_replies(worker);

    mem_free(worker->read_buffer);
    request_batch_free(&worker->batch);
    worker->read_buffer = lent_buffer;
    worker->batch = lent_batch;
}

static void run_turn(Worker *worker) {
    Mailbox *mailbox = &worker->executor->mailbox;
    struct epoll_event events[EVENTS_MAX];
    mailbox_arm(mailbox);
    int count = epoll_wait(worker->epoll_fd, events, EVENTS_MAX, sleep_ms(worker));
    mailbox_mute(mailbox);
    int64_t start_us = clock_monotonic_us();
    worker->turn_ms = start_us / 1000;
    worker_note(worker, TRAFFIC_TURNS, 1);

    clock_step_follow(worker->executor);
    unpark(worker);
    handle_events(worker, events, count);
    adopt_arrivals(worker);
    run_backlogs(worker);
    time_out_waits(worker);
    expire_keys(worker, start_us);
    memory_check(worker->executor);
    janitor_assist(worker->executor->engine->janitor);
    collect_mail(worker);
    send_replies(worker);
    if (idle_next_sweep_ms(worker) <= worker->turn_ms) idle_sweep(worker);
    worker_note(worker, TRAFFIC_TURNS_US, clock_monotonic_us() - start_us);
}

static void *run(void *argument) {
    Worker *worker = argument;
    heap_attach_thread();
    while (!worker->server->stopping) run_turn(worker);
    return nullptr;
}

void worker_start(Worker *worker) { worker->thread = thread_start("ondol-worker", run, worker); }

void worker_stop(Worker *worker) {
    mailbox_ring(&worker->executor->mailbox);
    pthread_join(worker->thread, nullptr);
}

void worker_free(Worker *worker) {
    adopt_arrivals(worker);
    while (worker->connections.count > 0) close_connection(worker, worker->connections.items[0]);
    vector_free(&worker->connections);
    min_tree_free(worker->timers);
    request_batch_free(&worker->batch);
    mem_free(worker->read_buffer);
    close(worker->epoll_fd);
    mem_free(worker);
}
