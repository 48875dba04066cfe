// Subscribing and publishing.
#include "base/glob.h"
#include "commands/handler.h"
#include "commands/pubsub.h"

#define COMMAND_GROUP "pubsub"

enum {
    ANY_TIME = CMD_PUBSUB | CMD_LOADING | CMD_STALE,
    UNSUBSCRIBES = ANY_TIME | CMD_NOSCRIPT | CMD_EXCLUSIVE | CMD_SUBSCRIBED,
    SUBSCRIBES = UNSUBSCRIBES | CMD_DENYOOM,
    PUBLISHES = ANY_TIME | CMD_FAST | CMD_MAY_REPLICATE,
};

static Pubsub *pubsub_of(const Call *call) { return call->executor->engine->pubsub; }

static size_t subscription_count(const Session *session, TopicKind kind) {
    if (kind == TOPIC_SHARD) return table_count(pubsub_session_topics(session, TOPIC_SHARD));
    return table_count(pubsub_session_topics(session, TOPIC_CHANNEL)) +
           table_count(pubsub_session_topics(session, TOPIC_PATTERN));
}

static Replied confirm(Call *call, TopicKind kind, const Slice *name) {
    resp_push(call->out, 3);
    reply_bulk(call, call->command->full_name);
    if (name) reply_bulk(call, *name);
    else reply_null(call);
    return reply_int(call, (int64_t)subscription_count(call->session, kind));
}

static Replied subscribe(Call *call, TopicKind kind) {
    for (size_t i = 1; i < call->arg_count; i++) {
        pubsub_subscribe(pubsub_of(call), call->session, kind, arg(call, i));
        confirm(call, kind, &call->args[i]);
    }
    return REPLIED;
}

static void unsubscribe_one(Call *call, TopicKind kind, Slice name) {
    pubsub_unsubscribe(pubsub_of(call), call->session, kind, name);
    confirm(call, kind, &name);
}

static Replied unsubscribe(Call *call, TopicKind kind) {
    for (size_t i = 1; i < call->arg_count; i++) unsubscribe_one(call, kind, arg(call, i));
    if (call->arg_count > 1) return REPLIED;

    Table names = table_copy(pubsub_session_topics(call->session, kind), nullptr);
    if (table_is_empty(&names)) return confirm(call, kind, nullptr);
    Entry entry;
    for (TableWalk walk = table_walk(&names); table_next(&walk, &entry);)
        unsubscribe_one(call, kind, entry.key);
    table_free(&names, nullptr);
    return REPLIED;
}

COMMAND(subscribe, .arity = -2, .flags = SUBSCRIBES, .channels = CHANNELS_ALL, .since = "2.0.0",
        .syntax = "channel ...", .summary = "Starts receiving what is published on channels.");

static Replied cmd_subscribe(Call *call) { return subscribe(call, TOPIC_CHANNEL); }

COMMAND(psubscribe, .arity = -2, .flags = SUBSCRIBES, .channels = CHANNELS_PATTERNS,
        .since = "2.0.0", .syntax = "pattern ...",
        .summary = "Starts receiving what is published on channels that match patterns.");

static Replied cmd_psubscribe(Call *call) { return subscribe(call, TOPIC_PATTERN); }

COMMAND(ssubscribe, .arity = -2, .flags = SUBSCRIBES, .channels = CHANNELS_ALL,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_NOT_KEY)}, .since = "7.0.0", .syntax = "shardchannel ...",
        .summary = "Starts receiving what is published on shard channels.");

static Replied cmd_ssubscribe(Call *call) { return subscribe(call, TOPIC_SHARD); }

COMMAND(unsubscribe, .arity = -1, .flags = UNSUBSCRIBES, .since = "2.0.0",
        .syntax = "[channel ...]", .summary = "Stops receiving from some channels, or from all.");

static Replied cmd_unsubscribe(Call *call) { return unsubscribe(call, TOPIC_CHANNEL); }

COMMAND(punsubscribe, .arity = -1, .flags = UNSUBSCRIBES, .since = "2.0.0",
        .syntax = "[pattern ...]", .summary = "Stops receiving by some patterns, or by all.");

static Replied cmd_punsubscribe(Call *call) { return unsubscribe(call, TOPIC_PATTERN); }

COMMAND(sunsubscribe, .arity = -1, .flags = UNSUBSCRIBES,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_NOT_KEY)}, .since = "7.0.0",
        .syntax = "[shardchannel ...]",
        .summary = "Stops receiving from some shard channels, or from all.");

static Replied cmd_sunsubscribe(Call *call) { return unsubscribe(call, TOPIC_SHARD); }

// A message is no data, so it passes the log by, unless it must keep its place in a unit.
static void pass_to_replicas(Call *call) {
    Executor *executor = call->executor;
    if (!call->nested) effects_flush(&executor->effects, &executor->engine->journal);
    call_journal(call, call->args, call->arg_count);
    if (call->nested) return;
    effects_end_unit(&executor->effects);
    effects_flush(&executor->effects, &executor->engine->stream);
}

static Replied publish(Call *call, TopicKind kind) {
    uint32_t source = call->session->flags & (SESSION_REPLAY | SESSION_UPSTREAM);
    if (source == SESSION_REPLAY) return reply_int(call, 0); // It was delivered at the time.
    if (UNLIKELY(call->executor->engine->stream.append)) pass_to_replicas(call);
    return reply_int(call,
                     (int64_t)pubsub_publish(call->executor, kind, arg(call, 1), arg(call, 2)));
}

COMMAND(publish, .arity = 3, .flags = PUBLISHES, .channels = CHANNELS_FIRST, .since = "2.0.0",
        .syntax = "channel message",
        .summary = "Sends a message to a channel's subscribers, and counts them.");

static Replied cmd_publish(Call *call) { return publish(call, TOPIC_CHANNEL); }

COMMAND(spublish, .arity = 3, .flags = PUBLISHES, .channels = CHANNELS_FIRST,
        .keys = {KEY_AT(1, KEY_NOT_KEY)}, .since = "7.0.0", .syntax = "shardchannel message",
        .summary = "Sends a message to a shard channel's subscribers, and counts them.");

static Replied cmd_spublish(Call *call) { return publish(call, TOPIC_SHARD); }

CONTAINER(pubsub, .since = "2.8.0", .summary = "Describes the subscriptions.");
HELP_SUBCOMMAND(pubsub, 0);

static Replied list_channels(Call *call, TopicKind kind) {
    if (call->arg_count > 3) return reply_subcommand_syntax(call);
    size_t mark = reply_mark(call), count = 0;
    Entry entry;
    for (TableWalk walk = table_walk(pubsub_topics(pubsub_of(call), kind));
         table_next(&walk, &entry);) {
        if (call->arg_count == 3 && !glob_match(arg(call, 2), entry.key)) continue;
        reply_bulk(call, entry.key);
        count++;
    }
    return reply_array_at(call, mark, count);
}

SUBCOMMAND(pubsub, channels, .arity = -2, .flags = ANY_TIME, .since = "2.8.0",
           .syntax = "[pattern]", .summary = "Lists the channels that have subscribers.");

static Replied cmd_pubsub_channels(Call *call) { return list_channels(call, TOPIC_CHANNEL); }

SUBCOMMAND(pubsub, shardchannels, .arity = -2, .flags = ANY_TIME, .since = "7.0.0",
           .syntax = "[pattern]", .summary = "Lists the shard channels that have subscribers.");

static Replied cmd_pubsub_shardchannels(Call *call) { return list_channels(call, TOPIC_SHARD); }

static Replied count_subscribers(Call *call, TopicKind kind) {
    reply_array(call, 2 * (call->arg_count - 2));
    for (size_t i = 2; i < call->arg_count; i++) {
        reply_bulk(call, arg(call, i));
        reply_int(call, (int64_t)pubsub_subscriber_count(pubsub_of(call), kind, arg(call, i)));
    }
    return REPLIED;
}

SUBCOMMAND(pubsub, numsub, .arity = -2, .flags = ANY_TIME, .since = "2.8.0",
           .syntax = "[channel ...]", .summary = "Counts the subscribers of channels.");

static Replied cmd_pubsub_numsub(Call *call) { return count_subscribers(call, TOPIC_CHANNEL); }

SUBCOMMAND(pubsub, shardnumsub, .arity = -2, .flags = ANY_TIME, .since = "7.0.0",
           .syntax = "[shardchannel ...]", .summary = "Counts the subscribers of shard channels.");

static Replied cmd_pubsub_shardnumsub(Call *call) { return count_subscribers(call, TOPIC_SHARD); }

SUBCOMMAND(pubsub, numpat, .arity = 2, .flags = ANY_TIME, .since = "2.8.0",
           .summary = "Counts the distinct patterns that have subscribers.");

static Replied cmd_pubsub_numpat(Call *call) {
    return reply_int(call, (int64_t)table_count(pubsub_topics(pubsub_of(call), TOPIC_PATTERN)));
}
