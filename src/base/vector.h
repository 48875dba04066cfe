// A growable array of any type. A zeroed one is empty; growing it moves `items`.
// The macros evaluate `vector` more than once.
#pragma once
#include <stddef.h>

#include "base/mem.h"

#define VECTOR(Type)            \
    struct {                    \
        typeof(Type) *items;    \
        size_t count, capacity; \
    }

// Makes room for `extra` more items.
#define vector_reserve(vector, extra)                                                              \
    (UNLIKELY((vector)->count + (extra) > (vector)->capacity)                                      \
         ? (void)((vector)->items =                                                                \
                      vector_grow((vector)->items, &(vector)->capacity, (vector)->count + (extra), \
                                  sizeof(typeof(*(vector)->items))))                               \
         : (void)0)

#define vector_push(vector, ...) \
    (vector_reserve(vector, 1), (void)((vector)->items[(vector)->count++] = (__VA_ARGS__)))

#define vector_free(vector)                                \
    (mem_free((vector)->items), (vector)->items = nullptr, \
     (void)((vector)->count = (vector)->capacity = 0))

// Empties the vector for reuse. It keeps its memory unless that is a lot.
#define vector_clear(vector) \
    (UNLIKELY((vector)->capacity > 16384) ? vector_free(vector) : (void)((vector)->count = 0))

// Loops with `item` pointing at each item in turn. The vector must not grow meanwhile.
#define VECTOR_EACH(vector, item)                          \
    for (typeof(*(vector)->items) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)

static inline void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    *capacity = MAX(needed, MAX(2 * *capacity, 4));
    return mem_realloc(items, *capacity * item_size);
}
