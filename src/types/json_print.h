// Values as JSON text.
#pragma once
#include "types/json.h"

// What stands between the parts. A zeroed one gives the shortest text.
typedef struct JsonLayout {
    Slice indent, newline, space; // For each level of a line, before a line, after a colon.
} JsonLayout;

typedef struct JsonPrinter {
    Buffer *out;
    size_t size_max; // Of `out`. Past it the printer leaves the rest out.
    JsonLayout layout;
    size_t depth;
    bool is_first; // The container that was opened last has no child yet.
} JsonPrinter;

static inline bool json_print_overflowed(const JsonPrinter *printer) {
    return printer->out->size > printer->size_max;
}

void json_print(JsonPrinter *printer, const Json *value);

// For a container that is no value: open it, put an item or a name before each child, close it.
void json_print_open(JsonPrinter *printer, char bracket);
void json_print_item(JsonPrinter *printer);
void json_print_name(JsonPrinter *printer, Slice name);
void json_print_close(JsonPrinter *printer, char bracket);
