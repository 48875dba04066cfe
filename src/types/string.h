// Strings. Their forms are those of containers/value.h.
#pragma once
#include "types/type.h"

extern const ValueType string_type;

// The compressed strings of bitmap.h share this name, so that comparing the pointers tells whether
// two values have the same type as clients see it.
extern const char string_type_name[];

static inline bool value_is_string(Value value) {
    return value.form == VALUE_OBJECT ? value.type == TYPE_BITMAP : value.form != VALUE_NONE;
}
