#include "base/mem.h"

#include <malloc.h>
#include <stdlib.h>

#include "base/heap.h"
#include "base/log.h"

static void *checked(void *memory, size_t size) {
    if (LIKELY(memory)) return memory;
    log_warning("Out of memory allocating %zu bytes", size);
    abort();
}

void *mem_alloc(size_t size) { return checked(malloc(MAX(size, 1)), size); }

void *mem_zalloc(size_t size) { return checked(calloc(1, MAX(size, 1)), size); }

void *mem_zalloc_aligned(size_t size) {
    size = (size / CACHE_LINE + 1) * CACHE_LINE;
    return memset(checked(aligned_alloc(CACHE_LINE, size), size), 0, size);
}

void *mem_realloc(void *memory, size_t size) {
    return checked(realloc(memory, MAX(size, 1)), size);
}

void mem_free(void *memory) { free(memory); }

size_t mem_size(const void *memory) { return malloc_usable_size((void *)memory); }

void *mem_compact(void *memory) {
    if (!heap_should_move(memory)) return memory;
    size_t size = mem_size(memory);
    void *copy = memcpy(mem_alloc(size), memory, size);
    mem_free(memory);
    return copy;
}

char *mem_copy_text(Slice text) {
    char *copy = mem_alloc(text.size + 1);
    bytes_copy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}
