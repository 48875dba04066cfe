// A replica's link to its primary. A thread of its own connects, synchronises, applies the stream,
// and starts again whenever that fails.
//
// Threads:   The fields up to `thread` change under the exclusive gate. The rest are the thread's.
// Invariant: Once `is_called_off` is set, that attempt changes nothing more. The thread looks at it
//            inside the gate, so a promotion needs no waiting for the thread.
#pragma once
#include <pthread.h>

#include "server/connection.h"
#include "server/repl_wire.h"
#include "server/replication.h"

typedef enum {
    UPSTREAM_NONE, // The server is a primary.
    UPSTREAM_DOWN,
    UPSTREAM_CONNECTING,
    UPSTREAM_RECEIVING, // A snapshot.
    UPSTREAM_LOADING,
    UPSTREAM_CONNECTED,
} UpstreamState;

typedef struct Upstream {
    Replication *replication;
    UpstreamState state;
    char *host; // Null on a primary.
    int port;
    int64_t down_since_ms; // On the monotonic clock; 0 if it has never been up.
    int64_t up_since_ms;
    uint64_t client_id;
    const Session *session; // That applies the stream, or null.
    bool is_called_off, has_thread, is_stopping;
    int bell; // An eventfd, which is readable while `is_called_off`.
    pthread_t thread;

    Executor *executor;
    Wire wire;
    bool owes_ack;
    Counter heard_ms, snapshot_size, snapshot_received, failed_commands; // Any thread may read.
} Upstream;

Upstream *upstream_new(Replication *replication); // Pointing where the configuration says.
void upstream_stop(Upstream *upstream);           // Outside the gate, as is the next.
void upstream_free(Upstream *upstream);

static inline UpstreamState upstream_state(const Upstream *upstream) { return upstream->state; }

bool upstream_host_is_valid(Slice host);
void upstream_point_at(Upstream *upstream, Slice host, int port); // An empty host is none.
bool upstream_reconnect(Upstream *upstream);                      // False unless it was connected.
void upstream_tick(Upstream *upstream);

// Fills in a likeness of the link for the CLIENT commands to read. False unless it is up.
bool upstream_as_client(const Upstream *upstream, Connection *client);

// For the thread's own use, in the steps of an attempt. One that fails says why on the wire.

// Takes the exclusive gate, unless the attempt may change nothing more.
[[nodiscard]] bool upstream_enter(Upstream *upstream);
void upstream_leave_as(Upstream *upstream, UpstreamState state);

// In repl_receive.c: replaces the data with the snapshot that comes next, which is of `position`.
[[nodiscard]] bool upstream_receive_snapshot(Upstream *upstream, StreamPosition position);

// In repl_apply.c: returns when the link fails.
void upstream_apply_stream(Upstream *upstream);
