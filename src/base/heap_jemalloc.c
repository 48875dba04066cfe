#include "base/heap.h"

#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#include "base/check.h"

// Freed pages go back to the system within a second or so, also when the server is idle.
const char *malloc_conf = "background_thread:true,max_background_threads:1,narenas:1,"
                          "dirty_decay_ms:1000,muzzy_decay_ms:0";

// Huge pages spare a large keyspace a TLB miss per lookup, but would round a small server up by
// megabytes. An arena maps ever larger regions, so a region's size tells which kind this is.
enum { HUGE_REGION_BYTES = 4 << 20 };

static extent_hooks_t *default_hooks, huge_page_hooks;

static void *map_region(extent_hooks_t *hooks, void *address, size_t size, size_t alignment,
                        bool *zero, bool *commit, unsigned arena) {
    (void)hooks;
    void *region =
        default_hooks->alloc(default_hooks, address, size, alignment, zero, commit, arena);
    if (region && size >= HUGE_REGION_BYTES) madvise(region, size, MADV_HUGEPAGE);
    return region;
}

static void read_control(const char *name, void *value, size_t size) {
    int error = mallctl(name, value, &size, NULL, 0);
    ASSERT(!error);
}

static void prepare_hooks(void) {
    read_control("arena.0.extent_hooks", &default_hooks, sizeof(extent_hooks_t *));
    huge_page_hooks = *default_hooks;
    huge_page_hooks.alloc = map_region;
}

void heap_attach_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_hooks);
    extent_hooks_t *hooks = &huge_page_hooks;
    unsigned arena;
    size_t size = sizeof arena;
    int error = mallctl("arenas.create", &arena, &size, &hooks, sizeof(extent_hooks_t *));
    if (!error) error = mallctl("thread.arena", NULL, NULL, &arena, sizeof arena);
    ASSERT(!error);
}

void heap_free_sized(void *memory, size_t size) { sdallocx(memory, size, 0); }

const char *heap_name(void) { return "jemalloc"; }

size_t heap_allocated_bytes(void) {
    uint64_t epoch = 1; // Writing any epoch refreshes the statistics.
    mallctl("epoch", NULL, NULL, &epoch, sizeof epoch);
    size_t bytes;
    read_control("stats.allocated", &bytes, sizeof bytes);
    return bytes;
}
