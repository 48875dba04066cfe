// A client's socket, and the bytes that pass between it and its session.
//
// Threads: One worker's own. Others, holding the Clients' lock, may use the atomic fields and the
//          descriptor's addresses, and what session.h allows.
#pragma once
#include "base/counter.h"
#include "commands/session.h"
#include "net/transport.h"
#include "resp/request.h"

struct Worker;

typedef struct Connection {
    Session session;
    struct Worker *worker;
    Transport transport;
    struct Feed *feed; // Null unless the client is a replica.

    Buffer input; // What has arrived and could not run at once, from `input_done` on.
    size_t input_done;
    RequestProgress progress;
    bool backlogged;  // `input` may start with a whole request.
    bool input_ended; // The client has closed its side.
    bool deaf;        // Writing has failed. What the client sent still runs.
    int64_t over_soft_limit_since_ms;
    size_t unlogged_from; // In the output: this turn's first reply to a write, or SIZE_MAX.

    // The worker's.
    uint32_t slot, watched_events;
    int64_t timer_ms;
    Link in_queue, in_touched;

    Link in_clients;
    bool is_unix;
    int64_t created_ms;
    _Atomic bool killed;
    _Atomic bool is_parked; // The session's HALT_PARKED, for other threads to read.
    Counter active_ms, input_bytes, output_bytes, bytes_received, bytes_sent, reads;
    _Atomic bool is_spared; // This and `held_bytes` are client_memory.c's.
    Counter held_bytes;
} Connection;

Connection *connection_new(struct Worker *worker, int fd, bool is_unix);
void connection_free(Connection *connection); // Closes it. Outside the gate.

// Each does a fair share of work for one turn of the loop. connection_wants_to_* say what is left.
void connection_read(Connection *connection);
void connection_run(Connection *connection);
void connection_write(Connection *connection);

// Says that the output from `offset` on acknowledges a write, which has yet to reach the log.
static inline void connection_note_write(Connection *connection, size_t offset) {
    connection->unlogged_from = MIN(connection->unlogged_from, offset);
}

// For when the log could not be written: turns those replies into errors.
void connection_take_back_replies(Connection *connection, int log_error);

// Adds the requests that it would run next to `batch`, if they are few.
void connection_peek(const Connection *connection, RequestBatch *batch);

// Whether it waits in a command, or is held back before one, as by CLIENT PAUSE.
static inline bool connection_is_blocked(const Connection *connection) {
    return connection->session.wait || connection->is_parked;
}

bool connection_wants_to_read(const Connection *connection);
bool connection_wants_to_run(const Connection *connection);
bool connection_wants_to_write(const Connection *connection);
bool connection_is_finished(const Connection *connection);

// Has the worker close it without another reply. From any thread that holds the Clients' lock.
void connection_kill(Connection *connection);

// "host:port", of the client or of our end.
void connection_address(const Connection *connection, bool local, Buffer *out);
