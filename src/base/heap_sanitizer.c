#include "base/heap.h"

#include "base/check.h"
#include "base/mem.h"

// Part of every sanitizer's interface, though GCC ships no header for it.
size_t __sanitizer_get_current_allocated_bytes(void);

void heap_attach_thread(void) {}

void heap_free_sized(void *memory, size_t size) {
    ASSERT(mem_size(memory) == size);
    mem_free(memory);
}

const char *heap_name(void) { return "sanitizer"; }

size_t heap_allocated_bytes(void) { return __sanitizer_get_current_allocated_bytes(); }
