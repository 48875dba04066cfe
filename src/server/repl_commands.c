// The commands that set up replication, and those that replicas send.
#include "commands/handler.h"
#include "server/persistence.h"
#include "server/repl_feed.h"
#include "server/repl_upstream.h"
#include "server/repl_wait.h"
#include "server/server.h"

#define COMMAND_GROUP "server"

enum {
    BETWEEN_SERVERS = CMD_ADMIN | CMD_NOSCRIPT | CMD_EXCLUSIVE,
    CHANGES_ROLE = BETWEEN_SERVERS | CMD_STALE | CMD_NO_ASYNC_LOADING,
    STARTS_FEED = BETWEEN_SERVERS | CMD_NO_ASYNC_LOADING | CMD_NO_MULTI,
};

static Feed *own_feed(const Call *call) {
    return feed_of(CONTAINER_OF(call->session, Connection, session),
                   replication_of(call->executor));
}

COMMAND(replicaof, .arity = 3, .flags = CHANGES_ROLE, .since = "5.0.0",
        .syntax = "<host port|NO ONE>",
        .summary = "Makes this server a replica of another, or a primary.");

static Replied cmd_replicaof(Call *call) {
    Replication *replication = replication_of(call->executor);
    if (replication->failover.state != FAILOVER_NONE)
        return reply_error(call, "ERR REPLICAOF not allowed while failing over.");
    if (arg_is(call, 1, "no") && arg_is(call, 2, "one")) {
        replication_lead(replication, call->executor);
        return reply_ok(call);
    }
    int64_t port;
    if (call->session->flags & SESSION_REPLICA)
        return reply_error(call, "ERR Command is not valid when client is a replica.");
    if (!arg_int64_between(call, 2, 0, UINT16_MAX, "ERR Invalid master port", &port))
        return REPLIED;
    if (!upstream_host_is_valid(arg(call, 1))) return reply_error(call, "ERR Invalid master host");
    const Upstream *upstream = replication->upstream;
    if (upstream->host && upstream->port == port && arg_is(call, 1, upstream->host))
        return reply_status(call, "OK Already connected to specified master");
    replication_follow(replication, call->executor, arg(call, 1), (int)port);
    return reply_ok(call);
}

COMMAND(slaveof, .arity = 3, .flags = CHANGES_ROLE, .since = "1.0.0", .replaced_by = "REPLICAOF",
        .syntax = "<host port|NO ONE>",
        .summary = "Makes this server a replica of another, or a primary.");

static Replied cmd_slaveof(Call *call) { return cmd_replicaof(call); }

// ---- Asking for the stream

static bool may_feed(Call *call) {
    Replication *replication = replication_of(call->executor);
    UpstreamState upstream = upstream_state(replication->upstream);
    if (call->session->flags & SESSION_REPLICA) return false; // Whose replies are off.
    if (replication->failover.state != FAILOVER_NONE)
        return refuse(call, "NOMASTERLINK Can't SYNC while failing over");
    if (upstream != UPSTREAM_NONE && upstream != UPSTREAM_CONNECTED)
        return refuse(call, "NOMASTERLINK Can't SYNC while not connected with my master");
    replication_need_backlog(replication, call->executor);
    return true;
}

// The feed writes everything from here on, and a reply would break into its stream.
static Replied hand_over(Call *call) {
    call->session->flags |= SESSION_REPLIES_OFF;
    return REPLIED;
}

COMMAND(sync, .arity = 1, .flags = STARTS_FEED, .since = "1.0.0",
        .summary = "Sends a snapshot, and then every write.");

static Replied cmd_sync(Call *call) {
    if (!may_feed(call)) return REPLIED;
    replication_of(call->executor)->syncs.full++;
    feed_start_over(own_feed(call));
    return hand_over(call);
}

static bool take_over(Call *call) {
    Replication *replication = replication_of(call->executor);
    if (!replication_is_replica(replication))
        return refuse(call, "ERR PSYNC FAILOVER can't be sent to a master.");
    if (!arg_is(call, 1, replication->id.text))
        return refuse(call, "ERR PSYNC FAILOVER replid must match my replid.");
    replication_lead(replication, call->executor);
    return true;
}

COMMAND(psync, .arity = -3, .flags = STARTS_FEED, .since = "2.8.0",
        .syntax = "replicationid offset",
        .summary = "Sends every write from an offset on, after a snapshot if need be.");

static Replied cmd_psync(Call *call) {
    int64_t next_byte; // Counted from 1.
    if (!arg_int64(call, 2, &next_byte) || (arg_is(call, 3, "failover") && !take_over(call)) ||
        !may_feed(call))
        return REPLIED;
    SyncCounts *syncs = &replication_of(call->executor)->syncs;
    Feed *feed = own_feed(call);
    feed->uses_psync = true;
    if (next_byte > 0 && feed_continue(feed, arg(call, 1), next_byte - 1)) {
        syncs->partial++;
    } else {
        syncs->partial_refused += !arg_is(call, 1, "?");
        syncs->full++;
        feed_start_over(feed);
    }
    return hand_over(call);
}

// ---- REPLCONF

// It has no reply, whatever is wrong with it.
static Replied acknowledge(Call *call, size_t at) {
    int64_t offset;
    if (!(call->session->flags & SESSION_REPLICA) || !slice_to_int64(arg(call, at), &offset))
        return REPLIED;
    Feed *feed = own_feed(call);
    Persistence *persistence = call->executor->engine->server->persistence;
    feed->acked_offset = MAX(feed->acked_offset, offset);
    feed->awaits_ack = false;
    feed->acked_ms = clock_monotonic_ms();
    if (at + 2 < call->arg_count && arg_is(call, at + 1, "fack") &&
        slice_to_int64(arg(call, at + 2), &offset))
        feed->synced_offset = MAX(feed->synced_offset, offset);
    wait_wake_acknowledged(feed->replication);
    persistence_wake_synced(persistence, call->executor);
    failover_advance(feed->replication, call->executor);
    replication_review(feed->replication);
    return REPLIED;
}

// Of the Redis versions that can read field deadlines, 8.0 is the first to give itself away.
static void take_capability(const Call *call, size_t at, Feed *feed) {
    feed->takes_new_id |= arg_is(call, at, "psync2");
    feed->takes_mark |= arg_is(call, at, "eof");
    feed->is_ondol |= arg_is(call, at, "ondol");
    feed->reads_field_deadlines |= arg_is(call, at, "rdb-channel-repl");
}

// Valkey gives one, and so does Ondol. Redis gives none.
static void take_version(Slice version, Feed *feed) {
    constexpr int FIRST_WITH_FIELD_DEADLINES = 9;
    const char *dot = memchr(version.data, '.', version.size);
    int64_t major;
    feed->has_version = true;
    feed->reads_field_deadlines =
        dot && slice_to_int64(slice_prefix(version, (size_t)(dot - version.data)), &major) &&
        major >= FIRST_WITH_FIELD_DEADLINES;
}

static bool take_option(Call *call, size_t at, Feed *feed) {
    size_t value = at + 1;
    int64_t number;
    if (arg_is(call, at, "listening-port"))
        return arg_int64_between(call, value, 0, UINT16_MAX, nullptr, &feed->port);
    if (arg_is(call, at, "ip-address")) {
        if (!upstream_host_is_valid(arg(call, value)))
            return refuse(call, "ERR REPLCONF ip-address is no address or host name");
        mem_free(feed->host);
        feed->host = mem_copy_text(arg(call, value));
    } else if (arg_is(call, at, "capa")) {
        take_capability(call, value, feed);
    } else if (arg_is(call, at, "version")) {
        take_version(arg(call, value), feed);
    } else if (arg_is(call, at, "rdb-only")) {
        if (!arg_int64_between(call, value, 0, 1, nullptr, &number)) return false;
        feed->wants_only_snapshot = number || feed->wants_only_functions;
    } else if (arg_is(call, at, "rdb-filter-only")) {
        if (!arg_is(call, value, "functions"))
            return refusef(call, "ERR Unsupported rdb-filter-only option: %.*s",
                           SLICE_PRINT(arg(call, value)));
        feed->wants_only_snapshot = feed->wants_only_functions = true;
    } else {
        return refusef(call, "ERR Unrecognized REPLCONF option: %.*s", SLICE_PRINT(arg(call, at)));
    }
    return true;
}

COMMAND(replconf, .arity = -1, .flags = BETWEEN_SERVERS | CMD_LOADING | CMD_STALE | CMD_ALLOW_BUSY,
        .since = "3.0.0", .summary = "Carries what a replica and its primary tell each other.");

static Replied cmd_replconf(Call *call) {
    if (call->arg_count % 2 == 0) return reply_error(call, ERR_SYNTAX);
    if (call->session->flags & SESSION_UPSTREAM) {
        replication_of(call->executor)->upstream->owes_ack |= arg_is(call, 1, "getack");
        return reply_ok(call);
    }
    for (size_t i = 1; i < call->arg_count; i += 2) {
        if (arg_is(call, i, "ack") || arg_is(call, i, "getack"))
            return call->nested ? reply_ok(call) : acknowledge(call, i + 1);
        if (call->session->flags & SESSION_REPLICA || !take_option(call, i, own_feed(call)))
            return REPLIED;
    }
    return reply_ok(call);
}
