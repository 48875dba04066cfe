#include "server/repl_failover.h"

#include "base/log.h"
#include "commands/handler.h"
#include "commands/pause.h"
#include "server/repl_feed.h"

#define COMMAND_GROUP "server"

static bool is_at(const Feed *feed, Slice host, int64_t port) {
    return feed->port == port && slice_is(host, feed->host);
}

static const Feed *find_caught_up(const Replication *replication) {
    const Failover *failover = &replication->failover;
    int64_t end = replication_position(replication).offset;
    for (const Feed *feed = nullptr; (feed = feeds_next(replication, feed));)
        if (feed->state == FEED_ONLINE && feed->acked_offset == end &&
            (failover->host ? is_at(feed, slice_of(failover->host), failover->port) : feed->port))
            return feed;
    return nullptr;
}

void failover_advance(Replication *replication, Executor *executor) {
    Failover *failover = &replication->failover;
    if (failover->state != FAILOVER_WAITING) return;
    const Feed *feed = find_caught_up(replication);
    if (!feed && clock_monotonic_ms() < failover->deadline_ms) return;
    if (!feed && !failover->is_forced) {
        failover_end(replication, executor, "no replica caught up in time");
        return;
    }
    failover->state = FAILOVER_SWITCHING;
    replication_follow(replication, executor, slice_of(feed ? feed->host : failover->host),
                       (int)(feed ? feed->port : failover->port));
}

void failover_end(Replication *replication, Executor *executor, const char *failure) {
    Failover *failover = &replication->failover;
    if (failover->state == FAILOVER_NONE) return;
    mem_free(failover->host);
    *failover = (Failover){};
    if (failure) {
        log_warning("The failover is given up: %s", failure);
        replication_lead(replication, executor);
    }
    pause_end(replication->engine, PAUSE_FOR_FAILOVER);
}

typedef struct Options {
    const Slice *host;
    int64_t port, timeout_ms;
    bool is_forced;
} Options;

static bool parse_options(Call *call, Options *options) {
    for (size_t i = 1; i < call->arg_count; i++) {
        size_t left = call->arg_count - i - 1;
        if (arg_is(call, i, "timeout") && left >= 1 && !options->timeout_ms) {
            if (!arg_int64(call, ++i, &options->timeout_ms)) return false;
            if (options->timeout_ms <= 0)
                return refuse(call, "ERR FAILOVER timeout must be greater than 0");
        } else if (arg_is(call, i, "to") && left >= 2 && !options->host) {
            options->host = &call->args[++i];
            if (!arg_int64(call, ++i, &options->port)) return false;
        } else if (arg_is(call, i, "force") && !options->is_forced) {
            options->is_forced = true;
        } else {
            return refuse(call, ERR_SYNTAX);
        }
    }
    return true;
}

static const char *find_objection(const Replication *replication, const Options *options) {
    if (replication->failover.state != FAILOVER_NONE) return "ERR FAILOVER already in progress.";
    if (replication_is_replica(replication))
        return "ERR FAILOVER is not valid when server is a replica.";
    const Feed *feed = feeds_next(replication, nullptr);
    if (!feed) return "ERR FAILOVER requires connected replicas.";
    if (options->is_forced && !(options->timeout_ms && options->host))
        return "ERR FAILOVER with force option requires both a timeout and target HOST and IP.";
    if (!options->host) return nullptr;
    while (feed && !is_at(feed, *options->host, options->port))
        feed = feeds_next(replication, feed);
    if (!feed) return "ERR FAILOVER target HOST and PORT is not a replica.";
    return feed->state == FEED_ONLINE ? nullptr : "ERR FAILOVER target replica is not online.";
}

COMMAND(failover, .arity = -1, .flags = CMD_ADMIN | CMD_NOSCRIPT | CMD_STALE | CMD_EXCLUSIVE,
        .since = "6.2.0", .syntax = "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
        .summary = "Changes places with a replica, without losing a write.");

static Replied cmd_failover(Call *call) {
    Replication *replication = replication_of(call->executor);
    if (call->arg_count == 2 && arg_is(call, 1, "abort")) {
        if (replication->failover.state == FAILOVER_NONE)
            return reply_error(call, "ERR No failover in progress.");
        failover_end(replication, call->executor, "it was aborted");
        return reply_ok(call);
    }
    Options options = {};
    if (!parse_options(call, &options)) return REPLIED;
    const char *objection = find_objection(replication, &options);
    if (objection) return reply_error(call, objection);

    int64_t deadline_ms = clock_monotonic_ms();
    if (!options.timeout_ms || !add_int64(&deadline_ms, options.timeout_ms)) deadline_ms = NEVER;
    replication->failover =
        (Failover){.state = FAILOVER_WAITING,
                   .host = options.host ? mem_copy_text(*options.host) : nullptr,
                   .port = options.port,
                   .deadline_ms = deadline_ms,
                   .is_forced = options.is_forced};
    pause_begin(replication->engine, PAUSE_FOR_FAILOVER, PAUSE_WRITES, NEVER);
    return reply_ok(call);
}
