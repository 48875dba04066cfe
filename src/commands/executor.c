#include "commands/executor.h"

#include "commands/blocking.h"
#include "commands/command_stats.h"
#include "commands/error_stats.h"
#include "commands/pubsub.h"
#include "commands/tracking.h"

Executor *executor_new(Engine *engine) {
    Executor *executor = mem_zalloc_aligned(sizeof *executor);
    executor->engine = engine;
    executor->access = access_new(engine->store);
    executor->command_stats =
        mem_zalloc(command_table_count(engine->commands) * sizeof(CommandStats));
    entropy_fill(&executor->rng, sizeof executor->rng);
    mailbox_init(&executor->mailbox);
    vector_push(&engine->executors, executor);
    return executor;
}

void executor_free(Executor *executor) {
    mailbox_destroy(&executor->mailbox);
    buffer_free(&executor->effects.bytes);
    vector_free(&executor->ready);
    executor_reset_stats(executor);
    mem_free(executor->command_stats);
    key_pool_free(&executor->keys);
    vector_free(&executor->planned_keys);
    vector_free(&executor->wanted);
    due_keys_free(&executor->due);
    buffer_free(&executor->outbox.bytes);
    vector_free(&executor->outbox.starts);
    buffer_free(&executor->scratch);
    buffer_free(&executor->subkeys);
    mem_free(executor);
}

void executor_reset_stats(Executor *executor) {
    executor->stats = (Stats){.changes = executor->stats.changes};
    command_stats_clear(executor);
    error_stats_clear(executor);
    meter_reset(&executor->command_rate);
}

void executor_tick(Executor *executor) {
    executor->tick_ns = clock_unix_ns();
    executor->now_ms = executor->tick_ns / 1000000;
    executor->usage = usage_at(executor->now_ms);
}

void executor_enter_exclusive(Executor *executor) {
    access_enter_exclusive(executor->access);
    executor_tick(executor);
}

void executor_end_unit(Executor *executor) {
    effects_end_unit(&executor->effects);
    if (UNLIKELY(executor->ready.count > 0) && access_is_exclusive(executor->access))
        blocking_serve(executor);
}

static void release(Executor *executor) {
    executor_end_unit(executor);
    effects_flush(&executor->effects, &executor->engine->journal);
    if (UNLIKELY(executor->outbox.topic)) pubsub_send(&executor->outbox);
    if (UNLIKELY(!table_is_empty(&executor->broadcasts))) tracking_broadcast(executor);
    access_leave(executor->access);
}

void executor_leave(Executor *executor) {
    release(executor);
    buffer_clear(&executor->scratch);
    // A write takes the exclusive gate beforehand if it could wake someone. An expiry does not.
    if (UNLIKELY(executor->ready.count > 0)) {
        executor_enter_exclusive(executor);
        release(executor);
    }
}
