// The allocator as a whole: its tuning and its totals. heap_jemalloc.c is the real one. Sanitizers
// bring their own allocator, so their builds link heap_sanitizer.c instead.
#pragma once
#include <stddef.h>

// Called once by each thread that will allocate much.
void heap_attach_thread(void);

// As mem_free, for an allocation of exactly this mem_class(). It spares the allocator a look-up
// that, for cold memory, is a cache miss.
void heap_free_sized(void *memory, size_t size);

const char *heap_name(void);
size_t heap_allocated_bytes(void);
