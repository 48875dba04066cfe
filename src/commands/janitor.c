#include "commands/janitor.h"

#include "base/bell.h"
#include "base/counter.h"
#include "base/thread.h"
#include "commands/memory_limit.h"
#include "store/sweep.h"
#include "store/usage.h"

constexpr int TICK_MS = 200;
constexpr int RETRY_MS = 1;              // While eviction waits for another thread.
constexpr int HOLD_MAX_US = 1000 * 1000; // Of one compaction, writers wait for no more than this.
constexpr int REST_FACTOR = 10; // On a busy server it compacts for at most one part in so many.
constexpr int WASTE_MIN_BYTES = 2 << 20;  // Compaction is worth this much,
constexpr int WASTE_ONE_IN = 8;           // if that is also such a part of what is allocated,
constexpr int QUIET_WASTE_ONE_IN = 20;    // or such a part while no client needs the time.
constexpr int GROWTH_MIN_BYTES = 1 << 20; // In a tick.
// How far into the margin above the limit resident memory goes before the janitor acts, and
// before writers wait for it.
constexpr int CROWDED_PERCENT = 50;
constexpr int HOLD_PERCENT = 70;
constexpr int GAUGES_PER_MARGIN = 64;

struct Janitor {
    Engine *engine;
    Executor *executor;
    pthread_t thread;
    Bell bell;
    _Atomic bool stops, has_news, is_asleep, is_requested, is_compacting;
    _Atomic uint32_t flushes;      // Rises to ask the workers for one.
    _Atomic int64_t floor_bytes;   // Resident memory that the last compaction could not get below.
    _Atomic int64_t hold_until_us; // NEVER unless a compaction is running.
    Counter compactions, compacting_us;

    // The thread's own.
    int64_t aged_us, rest_until_us;
    size_t waste_left, last_active, peak_active;
};

Janitor *janitor_new(Engine *engine) {
    Janitor *janitor = mem_alloc(sizeof *janitor);
    *janitor = (Janitor){.engine = engine,
                         .executor = executor_new(engine),
                         .hold_until_us = NEVER,
                         .aged_us = clock_monotonic_us()};
    bell_init(&janitor->bell);
    return janitor;
}

void janitor_free(Janitor *janitor) {
    bell_destroy(&janitor->bell);
    mem_free(janitor);
}

static int64_t into_margin(int percent) {
    return memory_limit_bytes() + memory_margin_bytes() / 100 * percent;
}

// Above the floor the same steps apply, or what cannot be helped would be compacted for ever.
static bool is_past(const Janitor *janitor, int64_t resident, int percent) {
    int64_t above_floor = memory_margin_bytes() / 100 * (percent - CROWDED_PERCENT / 2) / 2;
    return resident > into_margin(percent) && resident > janitor->floor_bytes + above_floor;
}

// Returns true if the janitor is needed at once.
static bool gauge_resident(Janitor *janitor) {
    static thread_local uint64_t gauged_at;
    uint64_t traffic = heap_thread_traffic_bytes();
    if (traffic - gauged_at < (uint64_t)memory_margin_bytes() / GAUGES_PER_MARGIN) return false;
    gauged_at = traffic;
    int64_t resident = (int64_t)heap_resident_bytes();
    if (is_past(janitor, resident, HOLD_PERCENT) && clock_monotonic_us() < janitor->hold_until_us)
        engine_set_obstacle(janitor->engine, OBSTACLE_COMPACTING, true);
    return is_past(janitor, resident, CROWDED_PERCENT);
}

void janitor_notice(Janitor *janitor, bool is_urgent) {
    if (pthread_equal(pthread_self(), janitor->thread)) return;
    if (!janitor->has_news) janitor->has_news = true;
    if (gauge_resident(janitor) || is_urgent || janitor->is_asleep) bell_ring(&janitor->bell);
}

void janitor_request_compaction(Janitor *janitor) {
    janitor->is_requested = true;
    bell_ring(&janitor->bell);
}

void janitor_assist(const Janitor *janitor) {
    static thread_local uint32_t flushes;
    if (LIKELY(flushes == janitor->flushes)) return;
    flushes = janitor->flushes;
    heap_flush_thread();
}

bool janitor_is_compacting(const Janitor *janitor) { return janitor->is_compacting; }

int64_t janitor_compactions(const Janitor *janitor) { return counter_get(&janitor->compactions); }

int64_t janitor_compacting_ms(const Janitor *janitor) {
    return counter_get(&janitor->compacting_us) / 1000;
}

static void release_writers(Janitor *janitor) {
    if (janitor->engine->obstacles & OBSTACLE_COMPACTING)
        engine_set_obstacle(janitor->engine, OBSTACLE_COMPACTING, false);
}

// Returns true if there is more to do.
static bool evict(Janitor *janitor) {
    Executor *executor = janitor->executor;
    bool goes_on = memory_enforce(executor);
    // It is a worker's turn that hands the journal to the log.
    if (goes_on || janitor->has_news) mailbox_ring(&janitor->engine->executors.items[0]->mailbox);
    return goes_on;
}

static void sweep(Janitor *janitor, bool compacts) {
    Sweep sweep = {.compacts = compacts};
    while (!janitor->stops && sweep_step(&sweep, janitor->executor->access)) {
        if (janitor->engine->obstacles & OBSTACLE_FREEING) evict(janitor);
        if (clock_monotonic_us() >= janitor->hold_until_us) release_writers(janitor);
    }
    sweep_free(&sweep);
}

static size_t waste_of(HeapTotals totals) { return totals.active - totals.allocated; }

// Overhead that is left and does not fit the margin counts against the limit. Its share is bounded,
// since evicting for it may leave still more pages sparse.
static void note_floor(Janitor *janitor) {
    int64_t resident = (int64_t)heap_resident_bytes(), limit = memory_limit_bytes();
    int64_t overhead = resident - memory_used_bytes(janitor->engine);
    int64_t stranded = overhead - (into_margin(CROWDED_PERCENT) - limit);
    janitor->engine->memory->stranded_bytes = MIN(MAX(stranded, 0), limit / 4);
    janitor->floor_bytes = resident;
}

static void compact(Janitor *janitor) {
    int64_t start_us = clock_monotonic_us();
    size_t allocated = heap_totals().allocated;
    janitor->is_compacting = true;
    janitor->hold_until_us = start_us + HOLD_MAX_US;
    janitor->flushes++;
    VECTOR_EACH (&janitor->engine->executors, each) mailbox_ring(&(*each)->mailbox);
    sweep(janitor, true);
    heap_purge();
    note_floor(janitor);
    // What is left cannot be helped, unless it was freed behind the sweep.
    HeapTotals after = heap_totals();
    bool has_shrunk = after.allocated + WASTE_MIN_BYTES / 4 < allocated;
    janitor->waste_left = has_shrunk ? 0 : waste_of(after);

    int64_t end_us = clock_monotonic_us();
    janitor->rest_until_us = end_us + REST_FACTOR * (end_us - start_us);
    counter_add(&janitor->compactions, 1);
    counter_add(&janitor->compacting_us, end_us - start_us);
    janitor->hold_until_us = NEVER;
    janitor->is_compacting = false;
}

// The kernel would turn a heap that has shrunk back into huge pages, holes and all. So they are
// allowed only while the heap is growing, or has few holes.
static void steer_huge_pages(Janitor *janitor, size_t active) {
    janitor->peak_active = MAX(janitor->peak_active, active);
    bool is_growing = active >= janitor->last_active + GROWTH_MIN_BYTES;
    bool is_dense = janitor->peak_active - active <= active / WASTE_ONE_IN;
    bool has_room = (int64_t)janitor->peak_active < into_margin(CROWDED_PERCENT / 2) ||
                    (int64_t)active < memory_limit_bytes() / 2;
    heap_allow_huge_pages((is_growing || is_dense) && has_room);
    janitor->last_active = active;
}

static bool is_crowded(Janitor *janitor) {
    int64_t resident = (int64_t)heap_resident_bytes();
    if (resident < janitor->floor_bytes) janitor->floor_bytes = resident;
    if (!is_past(janitor, resident, CROWDED_PERCENT)) return false;
    heap_purge();
    return is_past(janitor, (int64_t)heap_resident_bytes(), CROWDED_PERCENT);
}

static bool is_wasteful(Janitor *janitor, HeapTotals totals, bool is_quiet) {
    size_t waste = waste_of(totals), one_in = is_quiet ? QUIET_WASTE_ONE_IN : WASTE_ONE_IN;
    janitor->waste_left = MIN(janitor->waste_left, waste);
    return waste - janitor->waste_left >= MAX(totals.allocated / one_in, WASTE_MIN_BYTES);
}

static void tidy(Janitor *janitor, bool is_quiet) {
    HeapTotals totals = heap_totals();
    steer_huge_pages(janitor, totals.active);
    bool may_work = is_quiet || clock_monotonic_us() >= janitor->rest_until_us;
    if (atomic_exchange(&janitor->is_requested, false) || is_crowded(janitor) ||
        (is_wasteful(janitor, totals, is_quiet) && may_work)) {
        compact(janitor);
        steer_huge_pages(janitor, heap_totals().active);
    }
    release_writers(janitor);
}

// Returns the time until it is next due, in milliseconds.
static int64_t age_stamps(Janitor *janitor) {
    int64_t now_us = clock_monotonic_us();
    if (now_us - janitor->aged_us >= USAGE_AGING_MS * 1000LL) {
        janitor->aged_us = now_us;
        sweep(janitor, false);
    }
    return USAGE_AGING_MS - (clock_monotonic_us() - janitor->aged_us) / 1000 + 1;
}

static void *run(void *argument) {
    Janitor *janitor = argument;
    heap_become_mover();
    bell_wait(&janitor->bell, USAGE_AGING_MS); // For janitor_start to have stored `thread`.
    while (!janitor->stops) {
        bool is_quiet = !atomic_exchange(&janitor->has_news, false);
        bool evicts = evict(janitor);
        tidy(janitor, is_quiet && !evicts);
        int64_t sleep_ms = age_stamps(janitor);
        if (evicts) {
            janitor->has_news = true;
            if (janitor->engine->obstacles & OBSTACLE_FREEING) bell_wait(&janitor->bell, RETRY_MS);
            continue;
        }
        janitor->is_asleep = is_quiet;
        bell_wait(&janitor->bell, is_quiet && !janitor->has_news ? MAX(sleep_ms, 0) : TICK_MS);
        janitor->is_asleep = false;
    }
    return nullptr;
}

void janitor_start(Janitor *janitor) {
    janitor->thread = thread_start("ondol-janitor", run, janitor);
    bell_ring(&janitor->bell);
}

void janitor_stop(Janitor *janitor) {
    janitor->stops = true;
    bell_ring(&janitor->bell);
    pthread_join(janitor->thread, nullptr);
}
