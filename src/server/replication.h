// The server's place among primaries and replicas: its role, and the history that its data is at.
//
// A primary's backlog gets the effects of its commands. A replica's gets its primary's bytes as
// they came, so that offsets agree along a chain and any replica can take over.
//
// Threads:   Under the exclusive gate. What is written there may be read inside the gate.
// Invariant: Whenever the exclusive gate is taken, the data is that of history `id` at the
//            backlog's end. Without a backlog, no replica knows `id`.
#pragma once
#include "commands/executor.h"
#include "persist/backlog.h"
#include "server/repl_failover.h"
#include "server/repl_position.h"

typedef struct SyncCounts {
    int64_t full, partial, partial_refused;
} SyncCounts;

typedef struct Replication {
    Engine *engine;
    Backlog *backlog; // Null until it is needed, so that a server on its own pays nothing.
    HistoryId id;
    HistoryId previous_id; // The history that `id` continues, and the offset at which they part.
    int64_t previous_end;
    struct Upstream *upstream;
    Link feeds;
    Link awaiting_acks;      // Sleepers in WAIT.
    int64_t ack_asked_up_to; // The stream has a request for acknowledgements after this offset.
    Failover failover;
    SyncCounts syncs;
    int64_t pinged_ms, needed_ms; // On the monotonic clock; the second is the backlog's last use.
} Replication;

// For the main thread, outside the gate. The first comes before any executor is used.
Replication *replication_new(Engine *engine);
void replication_stop(Replication *replication);
void replication_free(Replication *replication); // Once every connection has closed.

Replication *replication_of(const Executor *executor);
int64_t replication_timeout_ms(); // Of silence on a link. From any thread.

// The data has been loaded at start-up, and is at `position` if that has an id.
void replication_resume(Replication *replication, const StreamPosition *position);
void replication_tick(Replication *replication, Executor *executor); // At least each second.

static inline bool replication_is_replica(const Replication *replication) {
    return replication->engine->obstacles & OBSTACLE_REPLICA;
}

StreamPosition replication_position(const Replication *replication); // No id without a backlog.
void replication_need_backlog(Replication *replication, Executor *executor);

// Changes of role.
void replication_follow(Replication *replication, Executor *executor, Slice host, int port);
void replication_lead(Replication *replication, Executor *executor);

// Changes of history. The first keeps the data's past, and the second has other data.
void replication_continue_as(Replication *replication, const HistoryId *id);
void replication_start_at(Replication *replication, const StreamPosition *position);

// Brings the engine's obstacles into line with the role, the links and the settings.
void replication_review(Replication *replication);

void replication_describe_limits(const Replication *replication, Buffer *out); // For INFO.
