#include "commands/databases.h"

#include "commands/blocking.h"
#include "commands/handler.h"
#include "commands/lease.h"
#include "commands/tracking.h"
#include "commands/transaction.h"
#include "store/reaper.h"

#define COMMAND_GROUP "server"

#define ON_ALL_SHARDS "request_policy:all_shards response_policy:all_succeeded"

static void dispose_database(void *database) { database_free(database); }

void database_flush(Executor *executor, uint32_t db) {
    leases_revoke_database(executor, db);
    int64_t keys = store_tally(executor->access, db).keys;
    if (keys == 0) return;
    executor->stats.changes += keys;
    transaction_signal_database(executor, db, db);
    blocking_signal_database(executor, db);
    reaper_add(executor->engine->reaper, dispose_database,
               store_take_database(executor->access, db));
}

static Replied flush(Call *call, uint32_t first_db, uint32_t end_db) {
    bool has_mode = arg_is(call, 1, "sync") || arg_is(call, 1, "async");
    if (call->arg_count > 1U + has_mode) return reply_error(call, ERR_SYNTAX);
    for (uint32_t db = first_db; db < end_db; db++) database_flush(call->executor, db);
    tracking_flush(call->executor->engine);
    call_changed(call);
    return reply_ok(call);
}

COMMAND(flushdb, .arity = -1, .flags = CMD_WRITE | CMD_EXCLUSIVE,
        .acl = ACL_KEYSPACE | ACL_DANGEROUS, .tips = ON_ALL_SHARDS, .since = "1.0.0",
        .syntax = "[ASYNC|SYNC]", .summary = "Deletes every key of the current database.");

static Replied cmd_flushdb(Call *call) {
    return flush(call, call->session->db, call->session->db + 1);
}

COMMAND(flushall, .arity = -1, .flags = CMD_WRITE | CMD_EXCLUSIVE,
        .acl = ACL_KEYSPACE | ACL_DANGEROUS, .tips = ON_ALL_SHARDS, .since = "1.0.0",
        .syntax = "[ASYNC|SYNC]", .summary = "Deletes every key of every database.");

static Replied cmd_flushall(Call *call) {
    return flush(call, 0, call->executor->engine->store->databases_used);
}

COMMAND(swapdb, .arity = 3, .flags = CMD_WRITE | CMD_FAST | CMD_EXCLUSIVE,
        .acl = ACL_KEYSPACE | ACL_DANGEROUS, .since = "4.0.0", .syntax = "index1 index2",
        .summary = "Exchanges the contents of two databases.");

static Replied cmd_swapdb(Call *call) {
    Executor *executor = call->executor;
    int64_t dbs[2], count = executor->engine->store->database_count;
    if (!arg_int64_between(call, 1, INT32_MIN, INT32_MAX, "ERR invalid first DB index", &dbs[0]) ||
        !arg_int64_between(call, 2, INT32_MIN, INT32_MAX, "ERR invalid second DB index", &dbs[1]))
        return REPLIED;
    if (MIN(dbs[0], dbs[1]) < 0 || MAX(dbs[0], dbs[1]) >= count)
        return reply_error(call, ERR_DB_RANGE);

    for (size_t i = 0; i < 2 && dbs[0] != dbs[1]; i++) {
        transaction_signal_database(executor, dbs[i], dbs[0]);
        transaction_signal_database(executor, dbs[i], dbs[1]);
        blocking_signal_database(executor, dbs[i]);
        leases_revoke_database(executor, dbs[i]);
    }
    store_swap_databases(executor->access, dbs[0], dbs[1]);
    tracking_flush(executor->engine);
    call_changed(call);
    return reply_ok(call);
}

COMMAND(dbsize, .arity = 1, .flags = CMD_READONLY | CMD_FAST | CMD_EXCLUSIVE, .acl = ACL_KEYSPACE,
        .tips = "request_policy:all_shards response_policy:agg_sum", .since = "1.0.0",
        .summary = "Counts the keys of the current database.");

static Replied cmd_dbsize(Call *call) {
    return reply_int(call, store_tally(call->executor->access, call->session->db).keys);
}
