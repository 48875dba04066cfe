#include "base/heap.h"

// Part of every sanitizer's interface, though GCC ships no header for it.
size_t __sanitizer_get_current_allocated_bytes(void);

void heap_attach_thread(void) {}

const char *heap_name(void) { return "sanitizer"; }

size_t heap_allocated_bytes(void) { return __sanitizer_get_current_allocated_bytes(); }
