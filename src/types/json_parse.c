// yajl reads the text, and its events feed the builder with no tree in between. It lets some faults
// through and mends others silently, so those are looked for here.
#include "types/json_parse.h"

#include <yajl/yajl_parse.h>

#include "base/mem.h"
#include "base/utf8.h"
#include "types/json_builder.h"
#include "types/json_marks.h"

typedef struct Parser {
    JsonBuilder builder;
    const char *error;
} Parser;

// Whether `text` starts with an escape from \uD800 to \uDFFF whose second digit is one of these.
static bool is_surrogate_escape(Slice text, const char *second_digits) {
    return text.size >= 6 && slice_starts_with(text, SLICE("\\u")) &&
           ascii_lower(text.data[2]) == 'd' && text.data[3] &&
           strchr(second_digits, ascii_lower(text.data[3]));
}

// How many bytes at the start of `text` are certainly sound, or 0 with the fault in `error`.
static size_t sound_prefix(Slice text, const char **error) {
    char byte = text.data[0];
    if (byte & 0x80) {
        *error = "invalid UTF-8";
        return utf8_size(text);
    }
    if (byte == '\v' || byte == '\f') {
        *error = "control character";
        return 0;
    }
    if (byte != '\\') return 1;
    *error = "lone surrogate in hex escape";
    if (is_surrogate_escape(text, "89ab"))
        return is_surrogate_escape(slice_from(text, 6), "cdef") ? 12 : 0;
    if (is_surrogate_escape(text, "cdef")) return 0;
    return slice_starts_with(text, SLICE("\\\\")) ? 2 : 1;
}

// Passes over whole words that have no backslash, control byte or byte above ASCII.
static size_t plain_prefix(Slice text) {
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= text.size; at += sizeof(uint64_t)) {
        uint64_t word = load_u64(text.data + at);
        uint64_t marks = marks_equal(word, '\\') | marks_below(word, ' ') | marks_high(word);
        if (marks) return at + marks_first(marks);
    }
    return at;
}

// The offset of the first fault that yajl would miss, or the size of the text.
static size_t find_hidden_fault(Slice text, const char **error) {
    size_t at = 0;
    while ((at += plain_prefix(slice_from(text, at))) < text.size) {
        size_t size = sound_prefix(slice_from(text, at), error);
        if (size == 0) break;
        at += size;
    }
    return at;
}

static int added(Parser *parser) {
    json_builder_add(&parser->builder);
    return true;
}

static Buffer *output(Parser *parser) { return parser->builder.out; }

static int on_null(void *parser) {
    json_put_null(output(parser));
    return added(parser);
}

static int on_bool(void *parser, int value) {
    json_put_bool(output(parser), value);
    return added(parser);
}

static int on_number(void *context, const char *text, size_t size) {
    Parser *parser = context;
    JsonNumber number;
    if (!json_number_parse((Slice){text, size}, &number)) {
        parser->error = "number out of range";
        return false;
    }
    json_put_number(output(parser), number);
    return added(parser);
}

static int on_string(void *parser, const unsigned char *text, size_t size) {
    json_put_string(output(parser), (Slice){(const char *)text, size});
    return added(parser);
}

static int on_name(void *context, const unsigned char *text, size_t size) {
    Parser *parser = context;
    json_builder_name(&parser->builder, (Slice){(const char *)text, size});
    return true;
}

static int on_open(Parser *parser, JsonKind kind) {
    if (json_builder_open(&parser->builder, kind)) return true;
    parser->error = "nested too deeply";
    return false;
}

static int on_object(void *parser) { return on_open(parser, JSON_OBJECT); }
static int on_array(void *parser) { return on_open(parser, JSON_ARRAY); }

static int on_close(void *parser) {
    json_builder_close(&((Parser *)parser)->builder);
    return true;
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_bool,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_name,
    .yajl_end_map = on_close,
    .yajl_start_array = on_array,
    .yajl_end_array = on_close,
};

static void *allocate(void *, size_t size) { return mem_alloc(size); }
static void *reallocate(void *, void *old, size_t size) { return mem_realloc(old, size); }
static void release(void *, void *memory) { mem_free(memory); }

static size_t skip_spaces(Slice text, size_t at) {
    while (at < text.size && text.data[at] && strchr(" \t\r\n", text.data[at])) at++;
    return at;
}

// Reads one value and returns the offset of its end, or of the fault that it puts in `error`.
static size_t read_value(Parser *parser, Slice text) {
    yajl_handle yajl =
        yajl_alloc(&callbacks, &(yajl_alloc_funcs){allocate, reallocate, release, nullptr}, parser);
    yajl_config(yajl, yajl_dont_validate_strings, true);
    yajl_config(yajl, yajl_allow_trailing_garbage, true);
    yajl_status status = yajl_parse(yajl, (const unsigned char *)text.data, text.size);
    size_t end = yajl_get_bytes_consumed(yajl);
    const char *error = "expected value";
    if (status == yajl_status_ok) {
        status = yajl_complete_parse(yajl);
        error = "EOF while parsing a value";
    } else if (parser->builder.depth == 0) {
        end = skip_spaces(text, 0);
    } else {
        error = "invalid JSON";
        end -= end > 0;
    }
    if (status != yajl_status_ok && !parser->error) parser->error = error;
    yajl_free(yajl);
    return end;
}

static bool fail_at(Slice text, size_t offset, const char *error, JsonParsed *result) {
    result->error = error;
    result->line = result->column = 1;
    for (size_t i = 0; i < MIN(offset, text.size); i++) {
        result->line += text.data[i] == '\n';
        result->column = text.data[i] == '\n' ? 1 : result->column + 1;
    }
    return false;
}

bool json_parse(Slice text, Buffer *out, JsonParsed *result) {
    *result = (JsonParsed){};
    // Setting yajl up takes longer than a whole command on a counter.
    int64_t integer;
    if (slice_to_int64(text, &integer)) {
        json_put_number(out, json_integer(integer));
        return true;
    }

    text = slice_without_bom(text);
    const char *fault = nullptr;
    size_t end = find_hidden_fault(text, &fault);
    if (end < text.size) return fail_at(text, end, fault, result);

    Parser parser;
    parser.error = nullptr;
    json_builder_start(&parser.builder, out);
    end = read_value(&parser, text);
    if (!parser.error) end = skip_spaces(text, end);
    if (!parser.error && end < text.size) parser.error = "trailing characters";
    result->height = parser.builder.height;
    if (!parser.error) return true;
    json_builder_abandon(&parser.builder);
    return fail_at(text, end, parser.error, result);
}
