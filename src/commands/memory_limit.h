// Keeps the process within `maxmemory`.
//
// What counts is all that is allocated, clients' buffers included. The allocator's own overhead has
// a margin above the limit, and the janitor keeps it there.
//
// Commands pay nothing for this. Between rounds a thread compares the allocator's count of its
// traffic with a mark, and only when that is passed does it add up all threads' counts, evict, and
// raise or clear the obstacles. The less room is left, the closer it sets the next mark.
//
// Threads: Any.
#pragma once
#include "base/heap.h"
#include "commands/call.h"

#define ERR_OUT_OF_MEMORY "OOM command not allowed when used memory > 'maxmemory'."

constexpr int MEMORY_LARGE_BYTES = 1 << 20; // Less than this is left to the next check.

typedef struct MemoryLimit {
    int64_t startup_bytes;
    int64_t ceiling_bytes; // Where the default limit's margin ends, near the end of the machine.
    _Atomic int64_t peak_bytes;
    _Atomic int64_t stranded_bytes;  // Overhead beyond its margin that compaction could not free.
    _Atomic int64_t inherited_bytes; // What is left of an excess from loading or a lowered limit.
    _Atomic int64_t search_again_us; // No key could be evicted, and none is looked for until then.
    _Atomic int64_t over_since_us;   // 0 while within the limit.
    _Atomic int64_t earlier_over_us; // The sum of the times over the limit that have ended.
} MemoryLimit;

// Called once, when the engine is ready and still empty. Settles the default limit.
void memory_limit_start(Engine *engine);

bool memory_is_limited();
int64_t memory_limit_bytes();  // Vast if there is none.
int64_t memory_margin_bytes(); // How far resident memory may pass the limit.

// What is allocated now. Keeps the peak up to date.
int64_t memory_used_bytes(Engine *engine);

// The part of that which is in transit (base/transit.h) and does not count against the limit.
int64_t memory_exempt_bytes();

// How far the limit is passed; negative within it.
int64_t memory_excess_bytes(Engine *engine);

// Evicts for a bounded time and updates the obstacles. Returns true if there is more to evict, or
// to wait for. The calling thread is outside the gate.
bool memory_enforce(Executor *executor);

// The same, if it is due.
static inline void memory_check(Executor *executor) {
    unsigned obstacles = atomic_load_explicit(&executor->engine->obstacles, memory_order_relaxed);
    if (UNLIKELY(heap_thread_traffic_bytes() >= executor->memory_mark ||
                 obstacles & OBSTACLE_OUT_OF_MEMORY))
        memory_enforce(executor);
}

// Whether the thread has gone so far past its mark that the check cannot wait for the round's end.
static inline bool memory_check_is_overdue(const Executor *executor) {
    return heap_thread_traffic_bytes() >= executor->memory_mark + MEMORY_LARGE_BYTES;
}

// For when OBSTACLE_OUT_OF_MEMORY is there: whether a command that needs memory must be refused,
// since earlier commands of the round may have freed some.
bool memory_is_exhausted(Engine *engine);

// Whether a buffer may take so much more at once.
bool memory_has_room(size_t bytes);

// For a command that is about to allocate so much at once: false, with the error sent, if that
// would pass the margin. It may go on to the ceiling if eviction will make up for it, or if a
// refusal would leave a transaction or script half done.
bool call_may_take_large(Call *call, size_t bytes);

[[nodiscard]] static inline bool call_may_take(Call *call, size_t bytes) {
    return LIKELY(bytes < MEMORY_LARGE_BYTES) || call_may_take_large(call, bytes);
}

// For a script, which cannot leave the gate to evict and should not end half-way: whether it has
// passed both the margin and the ceiling, so that the alternative is the end of the process.
bool memory_is_critical(Executor *executor);
