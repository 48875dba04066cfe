#include "server/repl_wait.h"

#include "commands/handler.h"
#include "server/repl_feed.h"
#include "server/sleepers.h"

#define COMMAND_GROUP "generic"

int64_t wait_offset(Call *call) {
    Executor *executor = call->executor;
    Backlog *backlog = replication_of(executor)->backlog;
    if (!call->nested) effects_flush(&executor->effects, &executor->engine->journal);
    int64_t unflushed = (int64_t)executor->effects.bytes.size;
    if (!backlog) return 0;
    BacklogState state = backlog_state(backlog);
    return unflushed ? state.end + unflushed : state.effects_end;
}

void wait_ask_for_acks(Replication *replication, int64_t offset) {
    if (!feeds_next(replication, nullptr) || offset <= replication->ack_asked_up_to) return;
    replication->ack_asked_up_to = offset;
    backlog_append_control(replication->backlog,
                           SLICE("*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n"));
}

static int64_t count_acks(const Replication *replication, const Sleeper *sleeper) {
    return feeds_count_at(replication, sleeper->stream_offset, false);
}

static void write_count(const Sleeper *sleeper, Executor *executor, RespWriter out) {
    resp_int(out, count_acks(replication_of(executor), sleeper));
}

void wait_wake_acknowledged(Replication *replication) {
    Link *list = &replication->awaiting_acks;
    Buffer reply = {};
    for (Link *link = list->next, *next; link != list; link = next) {
        next = link->next;
        Sleeper *sleeper = CONTAINER_OF(link, Sleeper, link);
        int64_t count = count_acks(replication, sleeper);
        if (count < sleeper->wanted_replicas) continue;
        reply.size = 0;
        resp_int((RespWriter){.buffer = &reply}, count);
        sleeper_wake(sleeper, buffer_slice(&reply));
    }
    buffer_free(&reply);
}

COMMAND(wait, .arity = 3, .flags = CMD_BLOCKING | CMD_EXCLUSIVE, .acl = ACL_CONNECTION,
        .tips = "request_policy:all_shards response_policy:agg_min", .since = "3.0.0",
        .syntax = "numreplicas timeout",
        .summary = "Waits until so many replicas have the writes so far, and counts them.");

static Replied cmd_wait(Call *call) {
    Replication *replication = replication_of(call->executor);
    if (replication_is_replica(replication))
        return reply_error(call, "ERR WAIT cannot be used with replica instances. What is written "
                                 "to a replica reaches no other server.");
    Sleeper sleeper = {.on_timeout = write_count};
    int64_t timeout_ms;
    if (!arg_int64(call, 1, &sleeper.wanted_replicas) || !arg_timeout_ms(call, 2, &timeout_ms))
        return REPLIED;
    sleeper.stream_offset = wait_offset(call);
    int64_t count = count_acks(replication, &sleeper);
    if (call->nested || count >= sleeper.wanted_replicas) return reply_int(call, count);
    wait_ask_for_acks(replication, sleeper.stream_offset);
    return sleeper_add(&replication->awaiting_acks, call, sleeper, timeout_ms);
}
