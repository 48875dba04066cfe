#include "commands/expiry.h"

#include "commands/blocking.h"
#include "commands/handler.h"
#include "commands/hash_key.h"
#include "commands/latency.h"
#include "commands/own_expiry.h"
#include "commands/pause.h"

// Between looks at the clock, and so at most for one hold of a lock.
constexpr int BUCKETS_AT_ONCE = 16;

// Keys and fields that cannot be removed yet are tried again after this.
constexpr int POSTPONE_MS = 10;

// Blocked commands that asked to be retried share the first range's timer.
static int64_t next_retry_ms(const Executor *executor, uint32_t range) {
    return range == 0 ? blocking_next_retry_ms(executor) : NEVER;
}

static bool is_paused(const Executor *executor) {
    return executor->engine->obstacles & OBSTACLE_PAUSED;
}

static bool is_busy(const Executor *executor) {
    return executor->engine->obstacles & OBSTACLE_BUSY;
}

static bool is_replica(const Executor *executor) {
    return executor->engine->obstacles & OBSTACLE_REPLICA;
}

int64_t expiry_next_ms(const Executor *executor, uint32_t range) {
    if (is_busy(executor)) return NEVER;
    if (is_paused(executor)) return range == 0 ? pause_next_end_ms(executor->engine) : NEVER;
    if (executor->engine->obstacles & OBSTACLE_LOADING) return NEVER;
    if (is_replica(executor))
        return range == 0 ? own_expiry_next_ms(executor->engine->own_expiry) : NEVER;
    int64_t due_ms = due_range_ms(executor->engine->store, range);
    int64_t retry_ms = next_retry_ms(executor, range);
    return due_ms < retry_ms ? due_ms + 1 : retry_ms;
}

// Opening a key is what expires it, here as for any command.
static void expire_keys(Executor *executor, const DueKeys *due) {
    Session session = {.db = due->db};
    Call call = call_in_background(executor, &session);
    const char *name = due->names.data;
    VECTOR_EACH (&due->sizes, size) {
        Slice text = {name, *size};
        bool may_change = !store_is_guarded(executor->engine->store) ||
                          store_prepare_delete(executor->access, due->db, keyhash(text));
        Key *key = key_open(&call, due->db, text);
        if (!may_change || !hash_expire_batch(&call, key))
            store_postpone(executor->access, key, call.now_ms + POSTPONE_MS);
        else if (key_exists(key)) store_commit(executor->access, key);
        keys_close(&call);
        executor_end_unit(executor);
        name += *size;
    }
}

// Returns true if there may be more to do in the partition.
static bool expire_some(Executor *executor, uint32_t partition) {
    access_enter(executor->access);
    access_lock(executor->access, partition);
    executor_tick(executor);
    bool may_expire = !(executor->engine->obstacles & (OBSTACLE_PASSIVE | OBSTACLE_BUSY));
    size_t buckets = 0;
    for (; buckets < BUCKETS_AT_ONCE && may_expire; buckets++) {
        if (!due_take_bucket(executor->access, partition, executor->now_ms, &executor->due)) break;
        expire_keys(executor, &executor->due);
    }
    executor_leave(executor);
    return buckets == BUCKETS_AT_ONCE;
}

static void run_cycle(Executor *executor, uint32_t range, int64_t budget_us) {
    Store *store = executor->engine->store;
    int64_t now_ms = clock_unix_ms(), stop_us = clock_monotonic_us() + budget_us;
    if (next_retry_ms(executor, range) <= now_ms) blocking_retry(executor);
    // The cursor carries on from where time ran out, so that no partition is neglected.
    for (uint32_t visited = 0; visited < RANGE_PARTITIONS; visited++) {
        executor->expiry_cursor = (executor->expiry_cursor + 1) % RANGE_PARTITIONS;
        uint32_t partition = range * RANGE_PARTITIONS + executor->expiry_cursor;
        for (bool more = due_partition_ms(store, partition) < now_ms; more;) {
            more = expire_some(executor, partition);
            if (clock_monotonic_us() >= stop_us) return;
        }
    }
    due_recount_range(store, range);
}

void expiry_run(Executor *executor, uint32_t range, int64_t budget_us) {
    if (is_paused(executor)) {
        pause_end_due(executor);
        return;
    }
    int64_t start_us = clock_monotonic_us();
    if (is_replica(executor)) own_expiry_run(executor);
    else run_cycle(executor, range, budget_us);
    latency_note(executor->engine->latency, LATENCY_EXPIRE_CYCLE,
                 (clock_monotonic_us() - start_us) * 1000);
}
