#include "server/replication.h"

#include "base/log.h"
#include "base/setting.h"
#include "commands/info.h"
#include "commands/lease.h"
#include "commands/own_expiry.h"
#include "server/connection.h"
#include "server/repl_feed.h"
#include "server/repl_upstream.h"
#include "server/server.h"

static bool apply_settings(Server *server, Buffer *error);

#define SECONDS(least) .kind = SETTING_INTEGER, .min = (least), .max = INT32_MAX

SETTING(read_only, .name = "replica-read-only", .alias = "slave-read-only", .kind = SETTING_BOOL,
        .initial = "yes", .apply = apply_settings,
        .summary = "Whether a replica refuses its clients' writes.");
SETTING(serves_stale, .name = "replica-serve-stale-data", .alias = "slave-serve-stale-data",
        .kind = SETTING_BOOL, .initial = "yes", .apply = apply_settings,
        .summary = "Whether a replica answers while its link to the primary is down.");
SETTING(min_replicas, .name = "min-replicas-to-write", .alias = "min-slaves-to-write",
        .kind = SETTING_INTEGER, .initial = "0", .min = 0, .max = INT32_MAX,
        .apply = apply_settings, .summary = "A primary with fewer good replicas refuses writes.");
SETTING(max_lag, .name = "min-replicas-max-lag", .alias = "min-slaves-max-lag", SECONDS(0),
        .initial = "10", .apply = apply_settings,
        .summary = "For how many seconds a replica counts as good after it has acknowledged.");
SETTING(history_size, .name = "repl-backlog-size", .kind = SETTING_BYTES, .initial = "1mb",
        .min = 1, .max = INT64_MAX, .apply = apply_settings,
        .summary = "How much of the stream is kept in memory for replicas that come back.");
SETTING(lag_limit, .name = "repl-lag-limit", .kind = SETTING_BYTES, .initial = "16gb",
        .min = 1 << 20, .max = INT64_MAX, .apply = apply_settings,
        .summary = "How much of the stream may wait on the disk for a slow replica.");
SETTING(
    backlog_ttl, .name = "repl-backlog-ttl", SECONDS(0), .initial = "3600",
    .summary = "After how many seconds without replicas a primary drops its backlog; 0 is never.");
SETTING(timeout, .name = "repl-timeout", SECONDS(1), .initial = "60",
        .summary = "After how many seconds of silence a replication link is closed.");
SETTING(ping_period, .name = "repl-ping-replica-period", .alias = "repl-ping-slave-period",
        SECONDS(1), .initial = "10",
        .summary = "Seconds between a primary's pings to its replicas.");

Replication *replication_of(const Executor *executor) {
    return executor->engine->server->replication;
}

int64_t replication_timeout_ms() { return 1000 * setting_number(&timeout); }

// ---- The backlog and its history

static BacklogLimits backlog_limits() {
    int64_t history = setting_number(&history_size);
    return (BacklogLimits){history, MAX(history, setting_number(&lag_limit))};
}

static void route_effects(const Replication *replication) {
    bool feeds = replication->backlog && !replication_is_replica(replication);
    EffectSink sink = {replication->backlog, feeds ? backlog_append_effects : nullptr};
    engine_set_stream(replication->engine, sink);
}

// What the caller's round has done so far belongs to the history that it was done in.
static void settle_effects(Executor *executor) {
    effects_end_unit(&executor->effects);
    effects_flush(&executor->effects, &executor->engine->journal);
}

static void make_backlog(Replication *replication) {
    if (!replication->backlog) replication->backlog = backlog_new(backlog_limits());
    replication->needed_ms = clock_monotonic_ms();
    route_effects(replication);
}

void replication_need_backlog(Replication *replication, Executor *executor) {
    settle_effects(executor);
    make_backlog(replication);
}

static void forget_past(Replication *replication, HistoryId id) {
    replication->id = id;
    replication->previous_id = (HistoryId){};
    replication->ack_asked_up_to = -1;
}

static void drop_backlog(Replication *replication) {
    backlog_free(replication->backlog);
    replication->backlog = nullptr;
    route_effects(replication);
    forget_past(replication, history_id_draw());
}

StreamPosition replication_position(const Replication *replication) {
    if (!replication->backlog) return (StreamPosition){};
    BacklogState state = backlog_state(replication->backlog);
    return (StreamPosition){replication->id, state.end, state.db};
}

// Replicas learn the new id when they come back, and then go on where they were.
void replication_continue_as(Replication *replication, const HistoryId *id) {
    if (strcmp(id->text, replication->id.text) == 0) return;
    StreamPosition position = replication_position(replication);
    forget_past(replication, *id);
    replication->previous_id = position.id;
    replication->previous_end = position.offset;
    feeds_close_all(replication);
}

void replication_start_at(Replication *replication, const StreamPosition *position) {
    feeds_close_all(replication);
    own_expiry_clear(replication->engine->own_expiry);
    make_backlog(replication);
    backlog_restart(replication->backlog, position->offset, position->db);
    forget_past(replication, position->id);
}

// ---- The role

static bool has_replica_minimum() {
    return setting_number(&min_replicas) > 0 && setting_number(&max_lag) > 0;
}

static int64_t good_replicas(const Replication *replication) {
    return feeds_count_recent(replication, setting_number(&max_lag));
}

void replication_review(Replication *replication) {
    Engine *engine = replication->engine;
    bool is_replica = upstream_state(replication->upstream) != UPSTREAM_NONE;
    bool is_cut_off = is_replica && upstream_state(replication->upstream) != UPSTREAM_CONNECTED;
    bool lacks_replicas = !is_replica && has_replica_minimum() &&
                          good_replicas(replication) < setting_number(&min_replicas);
    engine_set_obstacle(engine, OBSTACLE_REPLICA, is_replica);
    engine_set_obstacle(engine, OBSTACLE_READ_ONLY, is_replica && setting_is_on(&read_only));
    engine_set_obstacle(engine, OBSTACLE_STALE, is_cut_off && !setting_is_on(&serves_stale));
    engine_set_obstacle(engine, OBSTACLE_FEW_REPLICAS, lacks_replicas);
    route_effects(replication);
}

static bool apply_settings(Server *server, Buffer *) {
    Replication *replication = server->replication;
    if (replication->backlog) backlog_set_limits(replication->backlog, backlog_limits());
    replication_review(replication);
    return true;
}

// A blocked pop must not take what the new primary pushes.
static void unblock_clients(Executor *executor) {
    Clients *clients = &executor->engine->server->clients;
    lock_acquire(&clients->lock);
    for (Connection *each = nullptr; (each = clients_next(clients, each));)
        if (each->session.wait && each->session.last_command->flags & CMD_BLOCKING)
            session_abandon_wait(&each->session, executor,
                                 "UNBLOCKED force unblock from blocking operation, instance state "
                                 "changed (master -> replica?)");
    lock_release(&clients->lock);
}

void replication_follow(Replication *replication, Executor *executor, Slice host, int port) {
    settle_effects(executor);
    if (!replication_is_replica(replication)) unblock_clients(executor);
    leases_revoke_all(executor);
    log_notice("Becoming a replica of %.*s:%d", SLICE_PRINT(host), port);
    upstream_point_at(replication->upstream, host, port);
    replication_review(replication);
}

static void begin_own_history(Replication *replication) {
    HistoryId id = history_id_draw();
    replication_continue_as(replication, &id);
    if (replication->backlog) backlog_select_again(replication->backlog);
    replication->needed_ms = clock_monotonic_ms();
}

void replication_lead(Replication *replication, Executor *executor) {
    if (!replication_is_replica(replication)) return;
    settle_effects(executor);
    log_notice("Becoming a primary");
    upstream_point_at(replication->upstream, SLICE(""), 0);
    begin_own_history(replication);
    own_expiry_clear(replication->engine->own_expiry);
    replication_review(replication);
}

// ---- Start, upkeep and end

Replication *replication_new(Engine *engine) {
    Replication *replication = mem_zalloc(sizeof *replication);
    replication->engine = engine;
    forget_past(replication, history_id_draw());
    link_init(&replication->feeds);
    link_init(&replication->awaiting_acks);
    replication->upstream = upstream_new(replication);
    replication_review(replication);
    return replication;
}

// A primary may have sent more than its snapshot holds, so what it writes now is a new history.
void replication_resume(Replication *replication, const StreamPosition *position) {
    if (!position->id.text[0] || position->db >= replication->engine->store->database_count) return;
    replication_start_at(replication, position);
    if (!replication_is_replica(replication)) begin_own_history(replication);
}

static void tend_stream(Replication *replication) {
    int64_t now_ms = clock_monotonic_ms(), ttl_ms = 1000 * setting_number(&backlog_ttl);
    if (link_is_alone(&replication->feeds)) {
        replication->pinged_ms = now_ms;
        if (ttl_ms && now_ms - replication->needed_ms > ttl_ms) drop_backlog(replication);
        return;
    }
    replication->needed_ms = now_ms;
    // A failover waits for the stream to stand still.
    if (now_ms - replication->pinged_ms < 1000 * setting_number(&ping_period) ||
        replication->failover.state != FAILOVER_NONE)
        return;
    replication->pinged_ms = now_ms;
    backlog_append_control(replication->backlog, SLICE("*1\r\n$4\r\nPING\r\n"));
}

void replication_tick(Replication *replication, Executor *executor) {
    upstream_tick(replication->upstream);
    feeds_tick(replication);
    failover_advance(replication, executor);
    if (replication->backlog && !replication_is_replica(replication)) tend_stream(replication);
    replication_review(replication);
}

void replication_stop(Replication *replication) { upstream_stop(replication->upstream); }

void replication_free(Replication *replication) {
    upstream_free(replication->upstream);
    if (replication->backlog) drop_backlog(replication);
    mem_free(replication->failover.host);
    mem_free(replication);
}

void replication_describe_limits(const Replication *replication, Buffer *out) {
    if (has_replica_minimum()) info_int(out, "min_slaves_good_slaves", good_replicas(replication));
    info_int(out, "repl_backlog_size", setting_number(&history_size));
}
