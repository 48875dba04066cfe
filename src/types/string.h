// Strings. Their forms are those of containers/value.h.
#pragma once
#include "types/type.h"

extern const ValueType string_type;

// Makes a heap string at least `size` bytes long, for a caller that then writes at most the `count`
// bytes from `offset` on. Bytes that it gains are not filled in.
void string_heap_edit(Value *string, size_t size, size_t offset, size_t count);

// The compressed strings of bitmap.h share this name, so that comparing the pointers tells whether
// two values have the same type as clients see it.
extern const char string_type_name[];

static inline bool value_is_string(Value value) {
    return value.form == VALUE_OBJECT ? value.type == TYPE_BITMAP : value.form != VALUE_NONE;
}
