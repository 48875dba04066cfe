#include "commands/memory_limit.h"

#include "base/machine.h"
#include "base/setting.h"
#include "base/transit.h"
#include "commands/eviction.h"
#include "commands/janitor.h"
#include "commands/reply.h"
#include "commands/reply_guard.h"
#include "store/policy.h"
#include "store/reaper.h"

constexpr int DEFAULT_PERCENT = 80;
constexpr int MARGIN_PERCENT = 15;
// The program itself and the allocator's records do not shrink with the limit.
constexpr int MARGIN_MIN_BYTES = (256 << 20) / 100 * MARGIN_PERCENT;
constexpr int CHECK_MAX_BYTES = 1 << 20;
constexpr int SPARE_MAX_BYTES = 256 << 10;
constexpr int US_PER_TENACITY = 50;
constexpr int SEARCH_REST_FACTOR = 4; // A search in vain is followed by so many times its length.

constexpr int64_t NO_LIMIT = INT64_MAX / 2;

static bool apply_limit(struct Server *server, Buffer *error);

SETTING(limit, .name = "maxmemory", .kind = SETTING_BYTES, .initial = "0", .min = 0,
        .max = INT64_MAX, .apply = apply_limit,
        .summary = "The most memory to use; 0 is no limit. Unset, it is 80% of what the machine or "
                   "container has.");
SETTING(tenacity, .name = "maxmemory-eviction-tenacity", .kind = SETTING_INTEGER, .initial = "10",
        .min = 0, .max = 100,
        .summary = "How long a worker evicts before it leaves the rest to the background, in units "
                   "of 50 microseconds; 100 is until it is done.");

// A setting's hook is given the server, which this layer cannot see into.
static Engine *limited_engine;

// Every thread checks before its next round, and this one before it refuses anything.
static bool apply_limit(struct Server *, Buffer *) {
    limited_engine->memory->stranded_bytes = 0;
    limited_engine->memory->inherited_bytes = memory_excess_bytes(limited_engine);
    engine_set_obstacle(limited_engine, OBSTACLE_OUT_OF_MEMORY, true);
    return true;
}

void memory_limit_start(Engine *engine) {
    limited_engine = engine;
    reply_guard_install();
    engine->memory->startup_bytes = memory_used_bytes(engine);
    int64_t default_bytes = machine_usable_memory_bytes() / 100 * DEFAULT_PERCENT;
    engine->memory->ceiling_bytes = default_bytes / 100 * (100 + MARGIN_PERCENT);
    if (!limit.is_configured) counter_set(&limit.number, default_bytes);
}

bool memory_is_limited() { return setting_number(&limit) != 0; }

int64_t memory_limit_bytes() {
    int64_t bytes = setting_number(&limit);
    return bytes ? MIN(bytes, NO_LIMIT) : NO_LIMIT;
}

int64_t memory_margin_bytes() {
    int64_t bytes = memory_limit_bytes() / 100 * MARGIN_PERCENT;
    return MAX(bytes, MARGIN_MIN_BYTES);
}

int64_t memory_used_bytes(Engine *engine) {
    int64_t used = (int64_t)heap_allocated_bytes(), peak = engine->memory->peak_bytes;
    while (used > peak && !atomic_compare_exchange_weak(&engine->memory->peak_bytes, &peak, used)) {
    }
    return used;
}

// A small limit has more margin than its overhead needs. Under a large one, what is in transit is
// too little to matter.
int64_t memory_exempt_bytes() {
    int64_t spare = memory_margin_bytes() - memory_limit_bytes() / 100 * MARGIN_PERCENT;
    return MIN(transit_bytes(), spare / 2);
}

int64_t memory_excess_bytes(Engine *engine) {
    return memory_used_bytes(engine) + engine->memory->stranded_bytes - memory_exempt_bytes() -
           memory_limit_bytes();
}

bool memory_is_exhausted(Engine *engine) {
    bool can_evict = policy_current().order != EVICT_NOTHING && !engine->memory->search_again_us;
    return !can_evict && reaper_backlog(engine->store->reaper) == 0 &&
           memory_excess_bytes(engine) > 0;
}

// Data that was there before the limit must stay readable.
static bool fits_resident(size_t bytes) {
    int64_t inherited = limited_engine->memory->inherited_bytes;
    return (int64_t)(heap_resident_bytes() + bytes) <=
           memory_limit_bytes() + MAX(inherited, 0) + memory_margin_bytes();
}

bool memory_has_room(size_t bytes) {
    if (fits_resident(bytes)) return true;
    heap_purge();
    return fits_resident(bytes);
}

static bool fits_ceiling(size_t bytes) {
    return (int64_t)(heap_resident_bytes() + bytes) <= limited_engine->memory->ceiling_bytes;
}

NOINLINE bool call_may_take_large(Call *call, size_t bytes) {
    bool may_pass_margin = call->nested || policy_current().order != EVICT_NOTHING;
    return call->session->flags & SESSION_REPLAY || (may_pass_margin && fits_ceiling(bytes)) ||
           memory_has_room(bytes) || refuse(call, ERR_OUT_OF_MEMORY);
}

// The mark that this leaves has been passed, so the next round still starts with a check.
NOINLINE bool memory_is_critical(Executor *executor) {
    if (!fits_ceiling(0) && !memory_has_room(0)) return true;
    executor->memory_mark = heap_thread_traffic_bytes();
    return false;
}

// Evicts a little more than it must, so that the next rounds need no check. Whatever the time, it
// frees what this thread has added since its last check, so writers cannot outrun eviction.
static Eviction make_room(Executor *executor, int64_t *excess) {
    MemoryLimit *memory = executor->engine->memory;
    if (reaper_backlog(executor->engine->store->reaper) > 0) return EVICTION_HELD_UP;
    int64_t start_us = clock_monotonic_us(), level = setting_number(&tenacity);
    if (policy_current().order == EVICT_NOTHING || start_us < memory->search_again_us)
        return EVICTION_IMPOSSIBLE;
    int64_t stop_us = level == 100 ? NEVER : start_us + level * US_PER_TENACITY;
    int64_t spare = MIN(memory_limit_bytes() >> 12, SPARE_MAX_BYTES), now_us = start_us;
    Eviction result;
    do {
        start_us = now_us;
        result = eviction_run(executor, *excess + spare);
        *excess = memory_excess_bytes(executor->engine);
        now_us = clock_monotonic_us();
    } while (result == EVICTION_DONE && *excess > 0 &&
             (now_us < stop_us || heap_thread_balance_bytes() > executor->memory_balance));
    bool failed = result == EVICTION_IMPOSSIBLE;
    memory->search_again_us = failed ? now_us + SEARCH_REST_FACTOR * (now_us - start_us) : 0;
    return result;
}

static void time_excess(MemoryLimit *memory, bool is_over) {
    if (is_over == (memory->over_since_us != 0)) return;
    int64_t now_us = clock_monotonic_us();
    int64_t since_us = atomic_exchange(&memory->over_since_us, is_over ? now_us : 0);
    if (since_us) memory->earlier_over_us += now_us - since_us;
}

// All threads share the word, so it is written only to change it.
static void update_obstacle(Engine *engine, Obstacle obstacle, bool is_there) {
    if (is_there != ((engine->obstacles & obstacle) != 0))
        engine_set_obstacle(engine, obstacle, is_there);
}

NOINLINE bool memory_enforce(Executor *executor) {
    Engine *engine = executor->engine;
    int64_t excess = memory_excess_bytes(engine);
    Eviction result = excess > 0 ? make_room(executor, &excess) : EVICTION_DONE;
    bool is_over = excess > 0, goes_on = is_over && result != EVICTION_IMPOSSIBLE;
    update_obstacle(engine, OBSTACLE_OUT_OF_MEMORY, is_over && result == EVICTION_IMPOSSIBLE);
    update_obstacle(engine, OBSTACLE_FREEING, is_over && result == EVICTION_HELD_UP);
    time_excess(engine->memory, is_over);
    int64_t inherited = MAX(excess, 0);
    if (engine->obstacles & OBSTACLE_LOADING || inherited < engine->memory->inherited_bytes)
        engine->memory->inherited_bytes = inherited;
    if (!is_over && engine->memory->search_again_us) engine->memory->search_again_us = 0;

    // Each thread may use its share of the room before it looks again.
    int64_t share = is_over ? 0 : -excess / (int64_t)engine->executors.count;
    executor->memory_mark = heap_thread_traffic_bytes() + (uint64_t)MIN(share, CHECK_MAX_BYTES);
    executor->memory_balance = heap_thread_balance_bytes();
    janitor_notice(engine->janitor, goes_on);
    return goes_on;
}
