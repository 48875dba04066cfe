#include "base/heap.h"

#include <fcntl.h>
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/check.h"
#include "base/link.h"
#include "base/machine.h"

// Freed pages go back to the system within a second or so, also when the server is idle.
const char *malloc_conf = "max_background_threads:1,narenas:1,dirty_decay_ms:1000,muzzy_decay_ms:0";

// Huge pages spare a large keyspace a TLB miss per lookup, but would round a small server up by
// megabytes. An arena maps ever larger regions, so a region's size tells which kind this is.
constexpr size_t HUGE_REGION_BYTES = 4 << 20;

static extent_hooks_t *default_hooks, huge_page_hooks;

static void *map_region(extent_hooks_t *, void *address, size_t size, size_t alignment, bool *zero,
                        bool *commit, unsigned arena) {
    void *region =
        default_hooks->alloc(default_hooks, address, size, alignment, zero, commit, arena);
    if (region && size >= HUGE_REGION_BYTES) madvise(region, size, MADV_HUGEPAGE);
    return region;
}

static void read_control(const char *name, void *value, size_t size) {
    int error = mallctl(name, value, &size, nullptr, 0);
    ASSERT(!error);
}

static void prepare() {
    read_control("arena.0.extent_hooks", &default_hooks, sizeof(extent_hooks_t *));
    huge_page_hooks = *default_hooks;
    huge_page_hooks.alloc = map_region;
    // Not in malloc_conf, since a thread that ran while libraries start could find them half ready.
    mallctl("background_thread", nullptr, nullptr, &(bool){true}, sizeof(bool));
}

void heap_attach_thread() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    // An arena never gives addresses back, so where those are limited all threads share one.
    if (machine_address_bytes() < INT64_MAX) return;
    extent_hooks_t *hooks = &huge_page_hooks;
    unsigned arena;
    size_t size = sizeof arena;
    int error = mallctl("arenas.create", &arena, &size, &hooks, sizeof(extent_hooks_t *));
    if (!error) error = mallctl("thread.arena", nullptr, nullptr, &arena, sizeof arena);
    ASSERT(!error);
}

void heap_free_sized(void *memory, size_t size) { sdallocx(memory, size, 0); }

const char *heap_name() { return "jemalloc"; }

// jemalloc counts what each thread allocates and frees, so the sum costs the allocations nothing.
// Other threads read its counters as they are being written, hence `volatile`.
typedef struct ThreadCounts {
    const volatile uint64_t *allocated, *freed;
    Link link;
} ThreadCounts;

static thread_local ThreadCounts own;

static struct {
    pthread_mutex_t mutex;
    Link living;
    int64_t departed_bytes; // The balance of the threads that have ended.
} threads = {PTHREAD_MUTEX_INITIALIZER, {&threads.living, &threads.living}, 0};

static int64_t balance(const ThreadCounts *counts) {
    return (int64_t)(*counts->allocated - *counts->freed);
}

[[gnu::constructor]] void heap_enter_thread() {
    read_control("thread.allocatedp", (void *)&own.allocated, sizeof own.allocated);
    read_control("thread.deallocatedp", (void *)&own.freed, sizeof own.freed);
    link_init(&own.link);
    pthread_mutex_lock(&threads.mutex);
    link_append(&threads.living, &own.link);
    pthread_mutex_unlock(&threads.mutex);
}

void heap_leave_thread() {
    pthread_mutex_lock(&threads.mutex);
    threads.departed_bytes += balance(&own);
    link_remove(&own.link);
    pthread_mutex_unlock(&threads.mutex);
}

size_t heap_allocated_bytes() {
    pthread_mutex_lock(&threads.mutex);
    int64_t bytes = threads.departed_bytes;
    for (const Link *link = threads.living.next; link != &threads.living; link = link->next)
        bytes += balance(CONTAINER_OF(link, ThreadCounts, link));
    pthread_mutex_unlock(&threads.mutex);
    return (size_t)MAX(bytes, 0);
}

uint64_t heap_thread_traffic_bytes() { return *own.allocated + *own.freed; }

int64_t heap_thread_balance_bytes() { return balance(&own); }

HeapTotals heap_totals() {
    uint64_t epoch = 1; // Writing any epoch refreshes the statistics.
    mallctl("epoch", nullptr, nullptr, &epoch, sizeof epoch);
    HeapTotals totals;
    read_control("stats.allocated", &totals.allocated, sizeof(size_t));
    read_control("stats.active", &totals.active, sizeof(size_t));
    read_control("stats.resident", &totals.resident, sizeof(size_t));
    return totals;
}

static int statm;

static void open_statm() { statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC); }

size_t heap_resident_bytes() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_statm);
    char text[64] = "";
    const char *second = pread(statm, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : nullptr;
    return second ? strtoull(second, nullptr, 10) * (size_t)getpagesize() : 0;
}

static void append_text(void *out, const char *text) { buffer_append(out, slice_of(text)); }

void heap_report(Buffer *out) { malloc_stats_print(append_text, out, nullptr); }

void heap_flush_thread() { mallctl("thread.tcache.flush", nullptr, nullptr, nullptr, 0); }

void heap_purge() {
    static_assert(MALLCTL_ARENAS_ALL == 4096, "the name below means all arenas");
    mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0);
}

void heap_allow_huge_pages(bool allowed) { prctl(PR_SET_THP_DISABLE, !allowed, 0, 0, 0); }

// A control's name, looked up once.
typedef struct Control {
    size_t path[4], depth;
} Control;

static Control page_use, arena_of, thread_arena;

static Control find_control(const char *name) {
    Control control = {.depth = COUNT_OF(control.path)};
    int error = mallctlnametomib(name, control.path, &control.depth);
    ASSERT(!error);
    return control;
}

static void exchange(const Control *control, void *out, size_t out_size, void *in, size_t in_size) {
    int error = mallctlbymib(control->path, control->depth, out, &out_size, in, in_size);
    ASSERT(!error);
}

// A cache would hand the place that one move has freed to the next.
void heap_become_mover() {
    bool caches = false;
    mallctl("thread.tcache.enabled", nullptr, nullptr, &caches, sizeof caches);
    page_use = find_control("experimental.utilization.batch_query");
    arena_of = find_control("arenas.lookup");
    thread_arena = find_control("thread.arena");
}

// A copy stays in its arena, where it fills a hole. In another it would need a new page long before
// the old one had drained.
bool heap_should_move(const void *memory) {
    constexpr int SPARSE_ONE_FREE_IN = 10;
    if (!memory) return false;
    struct {
        size_t free, places, bytes;
    } page;
    exchange(&page_use, &page, sizeof page, (void *)&memory, sizeof memory);
    if (page.free * SPARSE_ONE_FREE_IN < page.places) return false;
    unsigned arena, previous;
    exchange(&arena_of, &arena, sizeof arena, (void *)&memory, sizeof memory);
    exchange(&thread_arena, &previous, sizeof previous, &arena, sizeof arena);
    return true;
}
