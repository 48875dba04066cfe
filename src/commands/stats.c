// What the executors have counted, for INFO.
#include <inttypes.h>

#include "commands/info.h"
#include "commands/pubsub.h"

INFO_FIELDS(commands, INFO_STATS) {
    Stats sum = {};
    double per_second = 0;
    VECTOR_EACH (&executor->engine->executors, each) {
        const Stats *stats = &(*each)->stats;
        per_second += meter_per_second(&(*each)->command_rate, executor->now_ms);
        sum.commands += stats->commands;
        sum.error_replies += stats->error_replies;
        sum.keyspace_hits += stats->keyspace_hits;
        sum.keyspace_misses += stats->keyspace_misses;
        sum.expired_subkeys += stats->expired_subkeys;
        sum.expired_keys += stats->expired_keys;
    }
    info_int(out, "total_commands_processed", sum.commands);
    info_int(out, "instantaneous_ops_per_sec", (int64_t)per_second);
    info_int(out, "total_error_replies", sum.error_replies);
    info_int(out, "keyspace_hits", sum.keyspace_hits);
    info_int(out, "keyspace_misses", sum.keyspace_misses);
    info_int(out, "expired_subkeys", sum.expired_subkeys);
    info_int(out, "expired_keys", sum.expired_keys);
}

INFO_FIELDS(pubsub, INFO_STATS) {
    static const char *const names[TOPIC_KINDS] = {"pubsub_channels", "pubsub_patterns",
                                                   "pubsubshard_channels"};
    for (TopicKind kind = 0; kind < TOPIC_KINDS; kind++)
        info_int(out, names[kind], table_count(pubsub_topics(executor->engine->pubsub, kind)));
}

INFO_FIELDS(keyspace, INFO_KEYSPACE) {
    for (uint32_t db = 0; db < executor->engine->store->databases_used; db++) {
        Tally tally = store_tally(executor->access, db);
        if (tally.keys == 0) continue;
        int64_t mean_deadline_ms = tally.expiring ? tally.deadline_sum_ms / tally.expiring : 0;
        buffer_printf(out,
                      "db%u:keys=%" PRId64 ",expires=%" PRId64 ",avg_ttl=%" PRId64
                      ",subexpiry=%" PRId64 "\r\n",
                      db, tally.keys, tally.expiring,
                      MAX(mean_deadline_ms, executor->now_ms) - executor->now_ms,
                      tally.with_due_parts);
    }
}
