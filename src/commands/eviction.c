#include "commands/eviction.h"

#include "base/heap.h"
#include "commands/handler.h"
#include "store/reaper.h"
#include "store/victim.h"

constexpr int KEYS_AT_ONCE = 32;

// While one of these lasts, the data must stay as it is.
constexpr int FREEZING_OBSTACLES =
    OBSTACLE_LOADING | OBSTACLE_STOPPING | OBSTACLE_BUSY | OBSTACLE_PASSIVE;

static Eviction evict_key(Call *call, Key *key) {
    Access *access = call->executor->access;
    bool has_changed =
        !key_exists(key) || (policy_current().needs_deadline && key->deadline_ms == NEVER);
    if (has_changed) return EVICTION_DONE;
    if (!store_prepare_change(access, key->db, key->name, key->hash)) return EVICTION_HELD_UP;
    key_delete(call, key);
    call_journal_aside(call, key->db, (Slice[]){SLICE("DEL"), key->name}, 2);
    key_changed_aside(call, key, NOTIFY_EVICTED, "evicted");
    call->executor->stats.evicted_keys++;
    return reaper_backlog(access->store->reaper) > 0 ? EVICTION_HELD_UP : EVICTION_DONE;
}

static Eviction evict_one(Executor *executor, Victim *victim) {
    Access *access = executor->access;
    if (executor->engine->obstacles & FREEZING_OBSTACLES ||
        !victim_choose(access, &executor->rng, executor->now_ms, victim))
        return EVICTION_IMPOSSIBLE;
    if (!access_holds(access, victim->partition)) access_roam_to(access, victim->partition);
    executor_tick(executor);

    Session session = {.db = victim->db};
    Call call = call_in_background(executor, &session);
    Eviction result = evict_key(&call, key_open(&call, victim->db, buffer_slice(&victim->name)));
    keys_close(&call);
    return result;
}

Eviction eviction_run(Executor *executor, int64_t bytes) {
    Eviction result = EVICTION_DONE;
    Victim victim = {};
    executor_tick(executor);
    int64_t goal = heap_thread_balance_bytes() - bytes;
    for (int i = 0; i < KEYS_AT_ONCE && result == EVICTION_DONE; i++) {
        if (heap_thread_balance_bytes() <= goal) break;
        access_enter(executor->access);
        result = evict_one(executor, &victim);
        executor_leave(executor);
    }
    buffer_free(&victim.name);
    return result;
}
