// WAITAOF. It waits for everything journalled so far, which includes the client's own writes, and
// has the log synced at once for that.
#include "commands/handler.h"
#include "server/persistence.h"
#include "server/repl_feed.h"
#include "server/repl_wait.h"
#include "server/server.h"
#include "server/sleepers.h"

#define COMMAND_GROUP "generic"

static bool is_synced(const Persistence *persistence, const Sleeper *sleeper) {
    return persistence->saver.log_mode == LOG_ON &&
           journal_synced(persistence->journal) >= sleeper->position;
}

static int64_t count_replicas(const Persistence *persistence, const Sleeper *sleeper) {
    return feeds_count_at(replication_of(persistence->executor), sleeper->stream_offset, true);
}

static bool is_satisfied(const Persistence *persistence, const Sleeper *sleeper) {
    return count_replicas(persistence, sleeper) >= sleeper->wanted_replicas &&
           (!sleeper->wanted_logs || is_synced(persistence, sleeper));
}

static void write_counts(const Sleeper *sleeper, Executor *executor, RespWriter out) {
    resp_array(out, 2);
    resp_int(out, is_synced(executor->engine->server->persistence, sleeper));
    resp_int(out, count_replicas(executor->engine->server->persistence, sleeper));
}

#define ERR_LOG_OFF "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."

static void wake_if_done(Persistence *persistence, Executor *executor, Sleeper *sleeper) {
    LogMode mode = persistence->saver.log_mode;
    if (sleeper->wanted_logs && mode == LOG_OFF) {
        sleeper_wake(sleeper, SLICE("-" ERR_LOG_OFF "\r\n"));
    } else if (is_satisfied(persistence, sleeper)) {
        Buffer *reply = &executor->scratch;
        reply->size = 0;
        write_counts(sleeper, executor, (RespWriter){.buffer = reply});
        sleeper_wake(sleeper, buffer_slice(reply));
    } else if (mode == LOG_ON && !is_synced(persistence, sleeper) &&
               !journal_error(persistence->journal)) {
        journal_sync_soon(persistence->journal); // The sync that it asked for must have failed.
    }
}

void persistence_wake_synced(Persistence *persistence, Executor *executor) {
    Link *list = &persistence->awaiting_sync;
    for (Link *link = list->next, *next; link != list; link = next) {
        next = link->next;
        wake_if_done(persistence, executor, CONTAINER_OF(link, Sleeper, link));
    }
}

COMMAND(waitaof, .arity = 4, .flags = CMD_BLOCKING | CMD_EXCLUSIVE, .acl = ACL_CONNECTION,
        .tips = "request_policy:all_shards response_policy:agg_min", .since = "7.2.0",
        .syntax = "numlocal numreplicas timeout",
        .summary = "Waits until the writes so far are on the disk.");

static Replied cmd_waitaof(Call *call) {
    Executor *executor = call->executor;
    Persistence *persistence = executor->engine->server->persistence;
    Sleeper sleeper = {.on_timeout = write_counts};
    int64_t timeout_ms;
    if (!arg_int64_between(call, 1, 0, 1, nullptr, &sleeper.wanted_logs) ||
        !arg_count(call, 2, &sleeper.wanted_replicas) || !arg_timeout_ms(call, 3, &timeout_ms))
        return REPLIED;
    if (replication_is_replica(replication_of(executor)))
        return reply_error(call, "ERR WAITAOF cannot be used with replica instances. What is "
                                 "written to a replica reaches no other server.");
    if (sleeper.wanted_logs && persistence->saver.log_mode == LOG_OFF)
        return reply_error(call, ERR_LOG_OFF);

    sleeper.stream_offset = wait_offset(call); // Which flushes the effects, if it may.
    sleeper.position = journal_end(persistence->journal) + executor->effects.bytes.size;
    if (call->nested || is_satisfied(persistence, &sleeper)) {
        write_counts(&sleeper, executor, call->out);
        return REPLIED;
    }
    journal_sync_soon(persistence->journal);
    if (sleeper.wanted_replicas) wait_ask_for_acks(replication_of(executor), sleeper.stream_offset);
    return sleeper_add(&persistence->awaiting_sync, call, sleeper, timeout_ms);
}
