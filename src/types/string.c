#include "types/string.h"

static size_t string_count(Value) { return 1; }

static const char *string_encoding(Value value) {
    constexpr int EMBSTR_MAX = 44;
    if (value.form == VALUE_INTEGER) return "int";
    return value.size <= EMBSTR_MAX ? "embstr" : "raw";
}

const char string_type_name[] = "string";

const ValueType string_type = {
    .name = string_type_name,
    .free = value_string_free,
    .copy = value_string_copy,
    .count = string_count,
    .memory = value_string_memory,
    .encoding = string_encoding,
};
