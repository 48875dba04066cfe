// ROLE, and INFO's fields about replication, under the names that Sentinel reads.
#include <inttypes.h>

#include "base/setting.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "server/repl_feed.h"
#include "server/repl_upstream.h"

#define COMMAND_GROUP "server"

SETTING(priority, .name = "replica-priority", .alias = "slave-priority", .kind = SETTING_INTEGER,
        .initial = "100", .min = 0, .max = INT32_MAX,
        .summary = "Sentinel promotes the replica with the lowest, and never one with 0.");
SETTING(is_announced, .name = "replica-announced", .kind = SETTING_BOOL, .initial = "yes",
        .summary = "Whether Sentinel tells its clients of this replica.");

static Replied reply_as_replica(Call *call, const Upstream *upstream, int64_t offset) {
    static const char *const states[] = {[UPSTREAM_DOWN] = "connect",
                                         [UPSTREAM_CONNECTING] = "connecting",
                                         [UPSTREAM_RECEIVING] = "sync",
                                         [UPSTREAM_LOADING] = "sync",
                                         [UPSTREAM_CONNECTED] = "connected"};
    reply_array(call, 5);
    reply_text(call, "slave");
    reply_text(call, upstream->host);
    reply_int(call, upstream->port);
    reply_text(call, states[upstream->state]);
    return reply_int(call, upstream->state == UPSTREAM_CONNECTED ? offset : -1);
}

COMMAND(role, .arity = 1,
        .flags = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_FAST | CMD_EXCLUSIVE,
        .acl = ACL_ADMIN | ACL_DANGEROUS, .since = "2.8.12",
        .summary = "Says whether this is a primary or a replica, and of which servers.");

static Replied cmd_role(Call *call) {
    const Replication *replication = replication_of(call->executor);
    int64_t offset = replication_position(replication).offset;
    if (replication_is_replica(replication))
        return reply_as_replica(call, replication->upstream, offset);
    reply_array(call, 3);
    reply_text(call, "master");
    reply_int(call, offset);
    size_t mark = reply_mark(call), count = 0;
    for (const Feed *feed = nullptr; (feed = feeds_next(replication, feed));) {
        if (feed->state != FEED_ONLINE) continue;
        reply_array(call, 3);
        reply_text(call, feed->host);
        reply_bulk_int(call, feed->port);
        reply_bulk_int(call, MAX(feed->acked_offset, 0));
        count++;
    }
    return reply_array_at(call, mark, count);
}

bool upstream_as_client(const Upstream *upstream, Connection *client) {
    if (upstream->state != UPSTREAM_CONNECTED) return false;
    const Wire *wire = &upstream->wire;
    *client = (Connection){.session = {.id = upstream->client_id,
                                       .flags = SESSION_UPSTREAM,
                                       .db = replication_position(upstream->replication).db},
                           .transport.fd = wire->transport.fd,
                           .created_ms = upstream->up_since_ms};
    if (upstream->session) {
        client->session.last_command = upstream->session->last_command;
        client->session.commands = upstream->session->commands;
    }
    counter_set(&client->active_ms, counter_get(&upstream->heard_ms));
    counter_set(&client->bytes_received, counter_get(&wire->bytes_received));
    counter_set(&client->bytes_sent, counter_get(&wire->bytes_sent));
    counter_set(&client->reads, counter_get(&wire->reads));
    return true;
}

static void describe_upstream(const Upstream *upstream, int64_t offset, Buffer *out) {
    bool is_up = upstream->state == UPSTREAM_CONNECTED;
    bool is_syncing = upstream->state == UPSTREAM_RECEIVING || upstream->state == UPSTREAM_LOADING;
    int64_t silent_s = clock_seconds_since(counter_get(&upstream->heard_ms));
    info_text(out, "master_host", upstream->host);
    info_int(out, "master_port", upstream->port);
    info_text(out, "master_link_status", is_up ? "up" : "down");
    info_int(out, "master_last_io_seconds_ago", is_up ? silent_s : -1);
    info_int(out, "master_sync_in_progress", is_syncing);
    info_int(out, "slave_read_repl_offset", offset);
    info_int(out, "slave_repl_offset", offset);
    if (is_syncing) {
        info_int(out, "master_sync_total_bytes", counter_get(&upstream->snapshot_size));
        info_int(out, "master_sync_read_bytes", counter_get(&upstream->snapshot_received));
        info_int(out, "master_sync_last_io_seconds_ago", silent_s);
    }
    if (!is_up)
        info_int(out, "master_link_down_since_seconds",
                 upstream->down_since_ms ? clock_seconds_since(upstream->down_since_ms) : -1);
    info_int(out, "slave_priority", setting_number(&priority));
    info_int(out, "slave_read_only",
             !!(upstream->executor->engine->obstacles & OBSTACLE_READ_ONLY));
    info_int(out, "replica_announced", setting_number(&is_announced));
}

static void describe_feeds(const Replication *replication, Buffer *out) {
    static const char *const states[] = {[FEED_WAITING] = "wait_bgsave",
                                         [FEED_SNAPSHOTTING] = "wait_bgsave",
                                         [FEED_SENDING] = "send_bulk",
                                         [FEED_ONLINE] = "online"};
    Buffer lines = {};
    int count = 0;
    for (const Feed *feed = nullptr; (feed = feeds_next(replication, feed));)
        buffer_printf(&lines,
                      "slave%d:ip=%s,port=%" PRId64 ",state=%s,offset=%" PRId64 ",lag=%" PRId64
                      "\r\n",
                      count++, feed->host, feed->port, states[atomic_load(&feed->state)],
                      MAX(feed->acked_offset, 0), feed_lag_s(feed));
    info_int(out, "connected_slaves", count);
    buffer_append(out, buffer_slice(&lines));
    buffer_free(&lines);
}

INFO_FIELDS(replication, INFO_REPLICATION) {
    static const char *const failover_states[] = {[FAILOVER_NONE] = "no-failover",
                                                  [FAILOVER_WAITING] = "waiting-for-sync",
                                                  [FAILOVER_SWITCHING] = "failover-in-progress"};
    const Replication *replication = replication_of(executor);
    Backlog *backlog = replication->backlog;
    BacklogState state = backlog ? backlog_state(backlog) : (BacklogState){};
    bool is_replica = replication_is_replica(replication);
    bool has_past = replication->previous_id.text[0];
    info_text(out, "role", is_replica ? "slave" : "master");
    if (is_replica) describe_upstream(replication->upstream, state.end, out);
    describe_feeds(replication, out);
    info_text(out, "master_failover_state", failover_states[replication->failover.state]);
    info_text(out, "master_replid", replication->id.text);
    info_text(out, "master_replid2",
              has_past ? replication->previous_id.text
                       : "0000000000000000000000000000000000000000");
    info_int(out, "master_repl_offset", state.end);
    info_int(out, "second_repl_offset", has_past ? replication->previous_end + 1 : -1);
    info_int(out, "repl_backlog_active", backlog != nullptr);
    replication_describe_limits(replication, out);
    info_int(out, "repl_backlog_first_byte_offset", backlog ? state.start + 1 : 0);
    info_int(out, "repl_backlog_histlen", state.end - state.start);
    info_int(out, "repl_backlog_on_disk", state.spilled_bytes);
}

INFO_FIELDS(syncs, INFO_STATS) {
    const Replication *replication = replication_of(executor);
    info_int(out, "sync_full", replication->syncs.full);
    info_int(out, "sync_partial_ok", replication->syncs.partial);
    info_int(out, "sync_partial_err", replication->syncs.partial_refused);
    info_int(out, "unexpected_error_replies", counter_get(&replication->upstream->failed_commands));
}

INFO_RESET(syncs) { replication_of(executor)->syncs = (SyncCounts){}; }
