// JSON text (RFC 8259) to a value. A byte order mark before it is passed over.
#pragma once
#include "types/json.h"

typedef struct JsonParsed {
    size_t height;       // How deep the value's containers nest; past the limit if that failed.
    const char *error;   // On failure: what is wrong,
    size_t line, column; // and where, counted from 1.
} JsonParsed;

// Appends the value to `out`, or nothing on failure.
[[nodiscard]] bool json_parse(Slice text, Buffer *out, JsonParsed *result);
