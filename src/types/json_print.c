#include "types/json_print.h"

#include "base/hex.h"
#include "types/json_marks.h"

// How many bytes at the start of `text` need no escape.
static size_t plain_prefix(Slice text) {
    for (size_t at = 0; at < text.size; at += sizeof(uint64_t)) {
        // The zeros after a short last word are marked as control bytes, right at the end.
        uint64_t word = load_uint(text.data + at, MIN(text.size - at, sizeof word));
        uint64_t marks = marks_equal(word, '"') | marks_equal(word, '\\') | marks_below(word, ' ');
        if (marks) return at + marks_first(marks);
    }
    return text.size;
}

static void print_escape(Buffer *out, uint8_t byte) {
    static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    char escape[] = "\\u00XX";
    if (letters[byte]) escape[1] = letters[byte];
    else format_hex(escape + 4, byte, 2);
    buffer_append(out, (Slice){escape, letters[byte] ? 2 : 6});
}

static void print_string(Buffer *out, Slice text) {
    buffer_append_byte(out, '"');
    for (size_t plain; (plain = plain_prefix(text)) < text.size;
         text = slice_from(text, plain + 1)) {
        buffer_append(out, slice_prefix(text, plain));
        print_escape(out, (uint8_t)text.data[plain]);
    }
    buffer_append(out, text);
    buffer_append_byte(out, '"');
}

static void start_line(JsonPrinter *printer) {
    const JsonLayout *layout = &printer->layout;
    if (LIKELY(!layout->newline.size && !layout->indent.size)) return;
    if (!json_print_overflowed(printer)) buffer_append(printer->out, layout->newline);
    for (size_t i = 0; i < printer->depth && !json_print_overflowed(printer); i++)
        buffer_append(printer->out, layout->indent);
}

void json_print_open(JsonPrinter *printer, char bracket) {
    buffer_append_byte(printer->out, bracket);
    printer->depth++;
    printer->is_first = true;
}

void json_print_item(JsonPrinter *printer) {
    if (!printer->is_first) buffer_append_byte(printer->out, ',');
    printer->is_first = false;
    start_line(printer);
}

void json_print_name(JsonPrinter *printer, Slice name) {
    if (json_print_overflowed(printer)) return;
    json_print_item(printer);
    print_string(printer->out, name);
    buffer_append_byte(printer->out, ':');
    if (printer->layout.space.size) buffer_append(printer->out, printer->layout.space);
}

void json_print_close(JsonPrinter *printer, char bracket) {
    printer->depth--;
    if (!printer->is_first) start_line(printer);
    printer->is_first = false;
    buffer_append_byte(printer->out, bracket);
}

static void print_container(JsonPrinter *printer, const Json *container) {
    JsonWalk at = json_walk(container);
    json_print_open(printer, at.named ? '{' : '[');
    while (!json_print_overflowed(printer) && json_next(&at)) {
        if (at.named) json_print_name(printer, at.name);
        else json_print_item(printer);
        json_print(printer, at.value);
    }
    json_print_close(printer, at.named ? '}' : ']');
}

void json_print(JsonPrinter *printer, const Json *value) {
    if (json_print_overflowed(printer)) return;
    Buffer *out = printer->out;
    switch (json_kind(value)) {
    case JSON_NULL: buffer_append(out, SLICE("null")); break;
    case JSON_BOOL: buffer_append(out, json_bool(value) ? SLICE("true") : SLICE("false")); break;
    case JSON_NUMBER: buffer_append(out, json_number_text(&(Digits){}, json_number(value))); break;
    case JSON_STRING: print_string(out, json_string(value)); break;
    default: print_container(printer, value); break;
    }
}
