// A growable run of bytes. A zeroed Buffer is empty and ready for use; growing it moves `data`.
#pragma once
#include <stdarg.h>

#include "base/slice.h"

typedef struct Buffer {
    char *data;
    size_t size, capacity;
} Buffer;

void buffer_free(Buffer *buffer); // Leaves it empty.
void buffer_grow(Buffer *buffer, size_t extra);

// An optional hook, called before a buffer grows to a megabyte or more. It returns false if nobody
// will read what is being added, and may then have lowered the buffer's size to make room.
extern bool (*buffer_before_large_growth)(Buffer *buffer, size_t extra);

// As buffer_grow, but returns false instead if the hook says that nobody will read the addition.
[[nodiscard]] bool buffer_grow_if_wanted(Buffer *buffer, size_t extra);

static inline bool buffer_has_room(const Buffer *buffer, size_t extra) {
    return buffer->capacity - buffer->size > extra;
}

// Returns room for `extra` bytes after the contents. The caller adds what it wrote to `size`.
static inline char *buffer_reserve(Buffer *buffer, size_t extra) {
    if (UNLIKELY(!buffer_has_room(buffer, extra))) buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_append(Buffer *buffer, Slice bytes) {
    bytes_copy(buffer_reserve(buffer, bytes.size), bytes.data, bytes.size);
    buffer->size += bytes.size;
}

static inline void buffer_append_byte(Buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline Slice buffer_slice(const Buffer *buffer) {
    return (Slice){buffer->data ? buffer->data : "", buffer->size};
}

void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void buffer_insert(Buffer *buffer, size_t offset, Slice bytes);
void buffer_drop(Buffer *buffer, size_t size); // Removes the first `size` bytes.
const char *buffer_text(Buffer *buffer);       // The contents, with a zero byte after them.

// Empties the buffer for reuse. It keeps its memory unless that is a lot.
static inline void buffer_clear(Buffer *buffer) {
    if (UNLIKELY(buffer->capacity > 256 << 10)) buffer_free(buffer);
    buffer->size = 0;
}
