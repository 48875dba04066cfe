#include "server/connection.h"

#include <errno.h>
#include <netdb.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/setting.h"
#include "commands/acl.h"
#include "commands/admit.h"
#include "commands/batch.h"
#include "commands/limits.h"
#include "commands/memory_limit.h"
#include "resp/reader.h"
#include "server/client_memory.h"
#include "server/doorman.h"
#include "server/output_limit.h"
#include "server/persistence.h"
#include "server/repl_feed.h"
#include "server/server.h"
#include "server/worker.h"
#include "store/reaper.h"

// A connection keeps buffers up to this size between turns, so that most turns allocate nothing.
constexpr int BUFFER_KEPT_MAX = 16 << 10;

// Input up to this size has too few keys for their cache misses to overlap among themselves.
constexpr int SHORT_INPUT_MAX = 256;

// A pipeline gives way to other clients after this long.
constexpr int64_t RUN_MAX_NS = 1000000;

// Until a client has logged in, it cannot make the server hold much.
constexpr int GUEST_ARGS_MAX = 10;
constexpr int GUEST_BULK_MAX = 16 << 10;
constexpr int GUEST_INPUT_MAX = 1 << 20;

SETTING(input_limit, .name = "client-query-buffer-limit", .kind = SETTING_BYTES, .initial = "1gb",
        .min = 1 << 20, .max = INT64_MAX,
        .summary = "How much a client may have sent that has not run yet.");

Connection *connection_new(Worker *worker, int fd, bool is_unix) {
    Connection *connection = mem_alloc(sizeof *connection);
    int64_t now_ms = clock_monotonic_ms();
    *connection = (Connection){.worker = worker,
                               .transport.fd = fd,
                               .is_unix = is_unix,
                               .unlogged_from = SIZE_MAX,
                               .timer_ms = NEVER,
                               .created_ms = now_ms,
                               .active_ms = {now_ms}};
    session_init(&connection->session, worker->executor);
    link_init(&connection->in_queue);
    link_init(&connection->in_touched);
    link_init(&connection->in_clients);
    return connection;
}

void connection_free(Connection *connection) {
    Worker *worker = connection->worker;
    if (connection->feed) feed_free(connection->feed);
    clients_remove(&worker->server->clients, connection);
    session_close(&connection->session, worker->executor);
    transport_close(&connection->transport);
    buffer_free(&connection->input);
    mem_free(connection);
}

void connection_kill(Connection *connection) {
    connection->killed = true;
    inbox_post(&connection->session.inbox, SLICE(""), false);
}

void connection_address(const Connection *connection, bool local, Buffer *out) {
    if (connection->is_unix) {
        buffer_printf(out, "%s:0", listener_unix_path());
        return;
    }
    struct sockaddr_storage storage = {};
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "0";
    if ((local ? getsockname(connection->transport.fd, address, &size)
               : getpeername(connection->transport.fd, address, &size)) == 0)
        getnameinfo(address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    buffer_printf(out, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

static void cut_off(Connection *connection, Traffic count, const char *limit) {
    worker_note(connection->worker, count, 1);
    Buffer address = {};
    connection_address(connection, false, &address);
    log_warning("Closing client %s, which has passed %s", buffer_text(&address), limit);
    buffer_free(&address);
    connection->killed = true;
}

static bool is_ready(const Connection *connection) {
    return session_is_ready(&connection->session) && !connection->killed;
}

static bool is_guest(const Connection *connection) {
    return acl_needs_login(connection->worker->executor->engine->acl, &connection->session);
}

static RequestLimits limits_for(const Connection *connection) {
    if (is_guest(connection)) return (RequestLimits){GUEST_ARGS_MAX, GUEST_BULK_MAX, true};
    return (RequestLimits){.args_max = INT32_MAX, .bulk_max = limit_bulk_bytes()};
}

// Runs the requests that `input` starts with, and returns how many bytes they took.
static size_t run_requests(Connection *connection, Slice input) {
    Session *session = &connection->session;
    Worker *worker = connection->worker;
    RequestBatch *batch = &worker->batch;
    size_t done = 0;
    int64_t stop_ns = INT64_MAX; // By the time at which each batch began, which costs no clock.
    while (done < MIN(input.size, WORKER_READ_BYTES) && is_ready(connection) &&
           worker->executor->tick_ns < stop_ns) {
        RequestLimits limits = limits_for(connection);
        if (!request_read_batch(batch, slice_from(input, done), limits, &connection->progress)) {
            Buffer text = {};
            buffer_printf(&text, "ERR Protocol error: %s", batch->error);
            resp_error((RespWriter){.buffer = &session->output}, buffer_slice(&text));
            buffer_free(&text);
            session->halted |= HALT_CLOSING;
        }
        if (batch->count == 0) {
            connection->backlogged = false;
            return done;
        }
        journal_expect(worker->server->persistence->journal, batch->requests[batch->count - 1].end);
        size_t replies_start = session->output.size;
        int64_t changes_before = worker->executor->stats.changes;
        size_t count = batch_run(worker->executor, session, batch);
        if (worker->executor->stats.changes != changes_before)
            connection_note_write(connection, replies_start);
        if (done == 0) stop_ns = worker->executor->tick_ns + RUN_MAX_NS;
        if (count > 0) done += batch->requests[count - 1].end;
    }
    connection->backlogged = done < input.size;
    return done;
}

static void recycle(const Connection *connection, Buffer *buffer) {
    if (buffer->capacity > BUFFER_KEPT_MAX)
        reaper_free_buffer(connection->worker->executor->engine->reaper, buffer);
    buffer->size = 0;
}

void connection_peek(const Connection *connection, RequestBatch *batch) {
    Slice input = slice_from(buffer_slice(&connection->input), connection->input_done);
    if (input.size <= SHORT_INPUT_MAX) request_peek(batch, input, limits_for(connection));
}

void connection_run(Connection *connection) {
    Buffer *input = &connection->input;
    connection->input_done +=
        run_requests(connection, slice_from(buffer_slice(input), connection->input_done));
    // Moving what is left only once it is the smaller part keeps a long backlog linear.
    if (connection->input_done >= input->size - connection->input_done) {
        buffer_drop(input, connection->input_done);
        connection->input_done = 0;
        if (input->size == 0) recycle(connection, input);
    }
}

// Returns how many bytes arrived.
static size_t receive(Connection *connection, char *into, size_t room) {
    bool was_shaking_hands = transport_is_shaking_hands(&connection->transport);
    ssize_t size = transport_receive(&connection->transport, into, room);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        connection->input_ended = true;
    if (UNLIKELY(was_shaking_hands) && !transport_is_shaking_hands(&connection->transport))
        doorman_end_handshake(connection);
    if (size <= 0) return 0;
    counter_set(&connection->active_ms, connection->worker->turn_ms);
    counter_add(&connection->bytes_received, size);
    counter_add(&connection->reads, 1);
    worker_note(connection->worker, TRAFFIC_BYTES_IN, size);
    worker_note(connection->worker, TRAFFIC_READS, 1);
    return (size_t)size;
}

// Room for all of a long argument spares copying what has arrived of it again and again. A length
// that is only announced gets little.
static void reserve_input(Connection *connection, size_t arrived) {
    constexpr size_t TIMES_ARRIVED_MAX = 16;
    Buffer *input = &connection->input;
    size_t missing = connection->progress.missing_bytes;
    size_t room = MIN(missing, TIMES_ARRIVED_MAX * (input->size + arrived));
    if (room >= MEMORY_LARGE_BYTES && !memory_has_room(room)) room = 0;
    buffer_reserve(input, arrived + room + TRANSPORT_ROOM_MIN);
}

// Requests mostly arrive whole and run at once, straight from a buffer that all of the worker's
// connections share and that is therefore in the cache. Only what is left is kept, and
// short input, which waits to be prefetched together with other clients'.
void connection_read(Connection *connection) {
    Buffer *input = &connection->input;
    if (input->size == 0) {
        char *shared = connection->worker->read_buffer;
        Slice arrived = {shared, receive(connection, shared, WORKER_READ_BYTES)};
        if (arrived.size <= SHORT_INPUT_MAX) connection->backlogged = arrived.size > 0;
        size_t done = arrived.size > SHORT_INPUT_MAX ? run_requests(connection, arrived) : 0;
        Slice left = slice_from(arrived, done);
        if (connection->progress.missing_bytes > TRANSPORT_ROOM_MIN)
            reserve_input(connection, left.size);
        if (left.size > 0) buffer_append(input, left);
        return;
    }
    if (UNLIKELY(!client_memory_allows_input(connection))) {
        cut_off(connection, TRAFFIC_INPUT_CUT_OFFS, "maxmemory");
        return;
    }
    if (!buffer_has_room(input, TRANSPORT_ROOM_MIN)) reserve_input(connection, 0);
    input->size += receive(connection, input->data + input->size, input->capacity - input->size);
    connection_run(connection);
    int64_t limit = is_guest(connection) ? GUEST_INPUT_MAX : setting_number(&input_limit);
    if ((int64_t)(input->size - connection->input_done) > limit)
        cut_off(connection, TRAFFIC_INPUT_CUT_OFFS, "client-query-buffer-limit");
}

// Not MISCONF, which promises that nothing has happened, and so invites the client to try again.
#define ERR_NOT_LOGGED \
    "IOERR The command has run, but the log could not be written, so a crash may undo it: %s"

void connection_take_back_replies(Connection *connection, int log_error) {
    Buffer *output = &connection->session.output;
    if (connection->unlogged_from >= output->size) return;
    Buffer errors = {};
    for (Slice rest = slice_from(buffer_slice(output), connection->unlogged_from); rest.size > 0;) {
        Slice reply = resp_take_value(&rest);
        bool stands = reply.data[0] == '>' || reply.data[0] == '-'; // A message, or an error.
        if (stands) buffer_append(&errors, reply);
        else buffer_printf(&errors, "-" ERR_NOT_LOGGED "\r\n", strerror(log_error));
    }
    output->size = connection->unlogged_from;
    buffer_append(output, buffer_slice(&errors));
    buffer_free(&errors);
}

static void send_some(Connection *connection) {
    Session *session = &connection->session;
    Slice unsent = slice_from(buffer_slice(&session->output), session->output_sent);
    ssize_t size = transport_send(&connection->transport, unsent);
    if (size < 0) {
        connection->deaf = errno != EAGAIN && errno != EINTR;
        return;
    }
    session->output_sent += (size_t)size;
    counter_set(&connection->active_ms, connection->worker->turn_ms);
    counter_add(&connection->bytes_sent, size);
    worker_note(connection->worker, TRAFFIC_BYTES_OUT, size);
    worker_note(connection->worker, TRAFFIC_WRITES, 1);
}

// Moving megabytes would be felt, and is needed only if more keeps coming behind them.
static bool should_drop_sent(const Session *session) {
    size_t unsent = session_unsent(session);
    bool gets_messages =
        session->flags & (SESSION_SUBSCRIBED | SESSION_MONITOR) || session->is_known_to_tracking;
    return session->output_sent >= unsent && (gets_messages || unsent < SESSION_OUTPUT_PAUSE);
}

static void drop_sent(Connection *connection) {
    Session *session = &connection->session;
    Buffer rest = {};
    buffer_append(&rest, slice_from(buffer_slice(&session->output), session->output_sent));
    reaper_free_buffer(connection->worker->executor->engine->reaper, &session->output);
    session->output = rest;
    session->output_sent = 0;
}

void connection_write(Connection *connection) {
    Session *session = &connection->session;
    connection->unlogged_from = SIZE_MAX;
    if (connection_wants_to_write(connection) && !connection->deaf && !connection->killed) {
        if (output_is_over_limit(session, connection->worker->turn_ms,
                                 &connection->over_soft_limit_since_ms))
            cut_off(connection, TRAFFIC_OUTPUT_CUT_OFFS, "client-output-buffer-limit");
        else send_some(connection);
    }
    if (session_unsent(session) == 0 || connection->deaf) {
        recycle(connection, &session->output);
        session->output_sent = 0;
    } else if (should_drop_sent(session)) {
        drop_sent(connection);
    }
    counter_set(&connection->input_bytes, connection->input.size - connection->input_done);
    counter_set(&connection->output_bytes, session_unsent(session));
    client_memory_account(connection);
}

// A client whose replies are piling up is still read from, since it may be writing everything
// before it reads anything. One that is only waiting for us is left to TCP's back-pressure.
bool connection_wants_to_read(const Connection *connection) {
    uint32_t halted = connection->session.halted;
    bool has_plenty = connection->input.size - connection->input_done >= WORKER_READ_BYTES;
    bool waits_for_us = connection_wants_to_run(connection) || halted & (HALT_PARKED | HALT_ERRAND);
    return !connection->input_ended && !(has_plenty && (waits_for_us || halted & HALT_CLOSING));
}

bool connection_wants_to_run(const Connection *connection) {
    return connection->backlogged && is_ready(connection);
}

bool connection_wants_to_write(const Connection *connection) {
    return transport_wants_to_write(&connection->transport,
                                    session_unsent(&connection->session) > 0);
}

bool connection_is_finished(const Connection *connection) {
    uint32_t halted = connection->session.halted;
    if (connection->killed || (connection->input_ended && halted & HALT_SUSPENDED)) return true;
    bool done = halted & HALT_CLOSING || (connection->input_ended && !connection->backlogged);
    return done && session_unsent(&connection->session) == 0 &&
           !connection_wants_to_write(connection);
}
