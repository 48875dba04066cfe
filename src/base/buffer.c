#include "base/buffer.h"

#include <stdio.h>

#include "base/check.h"
#include "base/mem.h"

void buffer_free(Buffer *buffer) {
    mem_free(buffer->data);
    *buffer = (Buffer){};
}

bool (*buffer_before_large_growth)(Buffer *buffer, size_t extra);

static bool is_growth_wanted(Buffer *buffer, size_t extra) {
    constexpr size_t LARGE_BYTES = 1 << 20;
    return buffer->size + extra < LARGE_BYTES || !buffer_before_large_growth ||
           buffer_before_large_growth(buffer, extra);
}

static void enlarge(Buffer *buffer, size_t extra) {
    size_t needed = buffer->size + extra + 1;
    buffer->capacity = mem_class(MAX(needed, MAX(2 * buffer->size, 64)));
    buffer->data = mem_realloc(buffer->data, buffer->capacity);
}

void buffer_grow(Buffer *buffer, size_t extra) {
    if (is_growth_wanted(buffer, extra) || !buffer_has_room(buffer, extra)) enlarge(buffer, extra);
}

bool buffer_grow_if_wanted(Buffer *buffer, size_t extra) {
    bool is_wanted = is_growth_wanted(buffer, extra);
    if (is_wanted) enlarge(buffer, extra);
    return is_wanted;
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_vprintf(Buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *end = buffer_reserve(buffer, 0);
    size_t room = buffer->capacity - buffer->size;
    int size = vsnprintf(end, room, format, arguments);
    ASSERT(size >= 0);
    if ((size_t)size >= room)
        vsnprintf(buffer_reserve(buffer, (size_t)size), (size_t)size + 1, format, again);
    buffer->size += (size_t)size;
    va_end(again);
}

void buffer_insert(Buffer *buffer, size_t offset, Slice bytes) {
    ASSERT(offset <= buffer->capacity);
    buffer_reserve(buffer, bytes.size);
    offset = MIN(offset, buffer->size); // See buffer_before_large_growth.
    memmove(buffer->data + offset + bytes.size, buffer->data + offset, buffer->size - offset);
    bytes_copy(buffer->data + offset, bytes.data, bytes.size);
    buffer->size += bytes.size;
}

void buffer_drop(Buffer *buffer, size_t size) {
    ASSERT(size <= buffer->size);
    buffer->size -= size;
    if (buffer->size) memmove(buffer->data, buffer->data + size, buffer->size);
}

const char *buffer_text(Buffer *buffer) {
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}
