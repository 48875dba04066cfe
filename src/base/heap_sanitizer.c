#include "base/heap.h"

#include "base/check.h"
#include "base/mem.h"

// Part of every sanitizer's interface, though GCC ships no header for it.
size_t __sanitizer_get_current_allocated_bytes();

void heap_enter_thread() {}
void heap_leave_thread() {}
void heap_attach_thread() {}

void heap_free_sized(void *memory, size_t size) {
    ASSERT(mem_size(memory) == size);
    mem_free(memory);
}

const char *heap_name() { return "sanitizer"; }

size_t heap_allocated_bytes() { return __sanitizer_get_current_allocated_bytes(); }

// There are no counts by thread, so each takes every change of the total that it sees for its own.
uint64_t heap_thread_traffic_bytes() {
    static thread_local uint64_t traffic, seen;
    size_t now = heap_allocated_bytes();
    traffic += now > seen ? now - seen : seen - now;
    seen = now;
    return traffic;
}

int64_t heap_thread_balance_bytes() { return (int64_t)heap_allocated_bytes(); }

HeapTotals heap_totals() {
    size_t bytes = heap_allocated_bytes();
    return (HeapTotals){bytes, bytes, bytes};
}

// Shadow memory and quarantine are not the program's.
size_t heap_resident_bytes() { return heap_allocated_bytes(); }

void heap_report(Buffer *out) { buffer_printf(out, "Allocated: %zu\n", heap_allocated_bytes()); }

void heap_flush_thread() {}
void heap_purge() {}
void heap_allow_huge_pages(bool) {}
void heap_become_mover() {}

// Moving everything shows up any pointer that was kept.
bool heap_should_move(const void *memory) { return memory != nullptr; }
