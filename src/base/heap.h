// The allocator as a whole: its tuning and its totals. heap_jemalloc.c is the real one. Sanitizers
// bring their own allocator, so their builds link heap_sanitizer.c instead.
#pragma once
#include <stddef.h>

// Called once by each thread that will allocate much.
void heap_attach_thread(void);

const char *heap_name(void);
size_t heap_allocated_bytes(void);
