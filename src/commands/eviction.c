#include "commands/eviction.h"

#include "base/heap.h"
#include "commands/handler.h"
#include "store/reaper.h"
#include "store/victim.h"

constexpr int KEYS_AT_ONCE = 128; // Between two looks at the time.

// While one of these lasts, the data must stay as it is.
constexpr int FREEZING_OBSTACLES =
    OBSTACLE_LOADING | OBSTACLE_STOPPING | OBSTACLE_BUSY | OBSTACLE_PASSIVE;

static Eviction evict_key(Call *call, Key *key) {
    Access *access = call->executor->access;
    if (!key_exists(key)) return EVICTION_DONE; // It had expired.
    if (!store_prepare_change(access, key->db, key->name, key->hash)) return EVICTION_HELD_UP;
    key_delete(call, key);
    call_journal_aside(call, key->db, (Slice[]){SLICE("DEL"), key->name}, 2);
    key_changed_aside(call, key, NOTIFY_EVICTED, "evicted");
    call->executor->stats.evicted_keys++;
    return reaper_backlog(access->store->reaper) > 0 ? EVICTION_HELD_UP : EVICTION_DONE;
}

static Eviction evict_some(Executor *executor, Victims *victims, int64_t goal_bytes) {
    Session session = {};
    Eviction result = victims->count > 0 ? EVICTION_DONE : EVICTION_IMPOSSIBLE;
    for (size_t i = 0; i < victims->count && result == EVICTION_DONE; i++) {
        if (heap_thread_balance_bytes() <= goal_bytes) break;
        Victim victim = victims->items[i];
        session.db = victim.db;
        Call call = call_in_background(executor, &session);
        result = evict_key(&call, key_open(&call, victim.db, victim.name));
        keys_close(&call);
        executor_end_unit(executor);
    }
    return result;
}

// The first key shows about how many will have to go.
Eviction eviction_run(Executor *executor, int64_t bytes) {
    Eviction result = EVICTION_DONE;
    Victims victims = {};
    int64_t start = heap_thread_balance_bytes(), freed = 0, chosen = 0;
    while (result == EVICTION_DONE && freed < bytes && chosen < KEYS_AT_ONCE) {
        int64_t count = chosen ? (bytes - freed) / MAX(freed / chosen, 1) + 1 : 1;
        count = MIN(count, (int64_t)VICTIMS_MAX);
        access_enter(executor->access);
        executor_tick(executor);
        victims.count = 0;
        if (!(executor->engine->obstacles & FREEZING_OBSTACLES))
            victims_choose(executor->access, &executor->rng, executor->now_ms, count, &victims);
        result = evict_some(executor, &victims, start - bytes);
        executor_leave(executor);
        chosen += count;
        freed = start - heap_thread_balance_bytes();
    }
    buffer_free(&victims.names);
    return result;
}
