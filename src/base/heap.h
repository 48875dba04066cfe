// The allocator as a whole: its tuning and its totals. heap_jemalloc.c is the real one. Sanitizers
// bring their own allocator, so their builds link heap_sanitizer.c instead.
//
// Threads: Any, between its heap_enter_thread and heap_leave_thread. thread_start sees to those,
//          and the main thread has entered before main.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

void heap_enter_thread();
void heap_leave_thread();
void heap_attach_thread(); // Called once by each thread that will allocate much.

// As mem_free, for an allocation of exactly this mem_class(). It spares the allocator a look-up
// that, for cold memory, is a cache miss.
void heap_free_sized(void *memory, size_t size);

const char *heap_name();

// What all threads have allocated and not freed. It costs about a cache miss for each thread.
size_t heap_allocated_bytes();

// Running totals for the calling thread, which cost a few loads.
uint64_t heap_thread_traffic_bytes(); // Allocated plus freed.
int64_t heap_thread_balance_bytes();  // Allocated less freed.

// The allocator's own view, in which what the threads' caches hold counts as allocated.
typedef struct HeapTotals {
    size_t allocated;
    size_t active;   // The pages that hold any allocation.
    size_t resident; // With the allocator's records, and free pages that it has yet to give back.
} HeapTotals;

HeapTotals heap_totals();      // Takes tens of microseconds.
void heap_report(Buffer *out); // All its statistics, as text.

// The memory of the whole process, as the kernel counts it. Takes about a microsecond.
size_t heap_resident_bytes();

void heap_flush_thread(); // Returns what the calling thread's cache holds.
void heap_purge();        // Gives all free pages back to the system now.

// While huge pages are allowed, the kernel slowly makes the free pages between used ones resident.
void heap_allow_huge_pages(bool allowed);

// For the thread that compacts, which first calls heap_become_mover. True if the allocation is on a
// page with room to spare; a copy that the thread makes next then goes to the first such page, so
// that the later ones drain. Null is allowed.
void heap_become_mover();
bool heap_should_move(const void *memory);
