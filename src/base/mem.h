// Allocation. It never fails: a process that gets no memory logs why and stops, and it is the
// memory limit's job to refuse work before that.
//
// Threads: Any thread may free what another allocated.
#pragma once
#include <stddef.h>

#include "base/slice.h"

void *mem_alloc(size_t size);
void *mem_zalloc(size_t size);
void *mem_zalloc_aligned(size_t size); // Starts on a cache line.
void *mem_realloc(void *memory, size_t size);
void mem_free(void *memory);
size_t mem_size(const void *memory); // What the allocation really takes; 0 for null.

// Returns the allocation, or a copy in its place if that helps to drain a sparse page. It must have
// no pointer into itself. For the thread that compacts; see heap_should_move.
void *mem_compact(void *memory);

char *mem_copy_text(Slice text); // A copy with a zero byte after it.

// The allocator's size class for a request: multiples of 16 up to 128, then four classes to each
// doubling. Whoever allocates this much can tell its capacity from its size, and grows by
// amortised steps for free.
static inline size_t mem_class(size_t size) {
    size_t step = size <= 128 ? 16 : (size_t)1 << (61 - __builtin_clzll(size - 1));
    return (size + step - 1) & ~(step - 1);
}
