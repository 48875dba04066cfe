#include "types/type.h"

#include "types/bitmap.h"
#include "types/string.h"

const ValueType *const value_types[TYPE_COUNT] = {
    [TYPE_STRING] = &string_type,
    [TYPE_BITMAP] = &bitmap_type,
};
