#include "cli/print.h"

#include "base/number.h"
#include "base/words.h"
#include "cli/text.h"
#include "resp/reader.h"

constexpr size_t DRAIN_BYTES = 64 << 10;

// The printing of one reply.
typedef struct Walk {
    Printer printer;
    Slice rest;
    int depth;
} Walk;

static void put(const Walk *walk, const char *text) {
    buffer_append(walk->printer.out, slice_of(text));
}

static void put_spaces(const Walk *walk, size_t count) {
    memset(buffer_reserve(walk->printer.out, count), ' ', count);
    walk->printer.out->size += count;
}

static void put_bytes(const Walk *walk, Slice bytes) {
    if (walk->printer.is_for_terminal || walk->printer.format == FORMAT_STANDARD)
        text_show(bytes, walk->printer.out);
    else buffer_append(walk->printer.out, bytes);
}

static RespItem next_item(Walk *walk) {
    if (walk->printer.drain && walk->printer.out->size >= DRAIN_BYTES) walk->printer.drain();
    if (walk->depth < PRINT_DEPTH_MAX) return resp_take(&walk->rest);
    RespItem item = resp_peek(resp_take_value(&walk->rest));
    return item.count ? (RespItem){RESP_ERROR, SLICE("nested too deeply to print"), 0} : item;
}

static bool is_true(RespItem item) { return slice_equal(item.text, SLICE("t")); }

// The standard format.

// Whether the next value takes several lines. It looks no deeper than is printed.
static bool is_tall(Slice rest) {
    for (int depth = 0; depth < PRINT_DEPTH_MAX; depth++) {
        RespItem item = resp_take(&rest);
        if (item.count == 0) return false;
        if (item.count > (item.type == RESP_MAP ? 2 : 1)) return true;
        if (item.type == RESP_MAP) resp_take_value(&rest);
    }
    return false;
}

static void put_standard(Walk *walk, size_t indent);

static void put_numbered(Walk *walk, RespItem aggregate, size_t indent) {
    bool is_map = aggregate.type == RESP_MAP;
    const char *mark = is_map ? "# " : aggregate.type == RESP_SET ? "~ " : ") ";
    size_t count = aggregate.count >> is_map;
    Digits digits;
    size_t width = slice_from_uint64(&digits, count).size, inner = indent + width + 2;
    walk->depth++;
    for (size_t i = 1; i <= count; i++) {
        Slice number = slice_from_uint64(&digits, i);
        if (i > 1) put(walk, "\n");
        put_spaces(walk, (i > 1 ? indent : 0) + width - number.size);
        buffer_append(walk->printer.out, number);
        buffer_append(walk->printer.out, (Slice){mark, 2});
        put_standard(walk, inner);
        if (!is_map) continue;
        put(walk, " => ");
        if (is_tall(walk->rest)) put(walk, "\n"), put_spaces(walk, inner);
        put_standard(walk, inner);
    }
    walk->depth--;
}

static const char *label(RespItem item) {
    switch (item.type) {
    case RESP_ERROR: return "(error) ";
    case RESP_INTEGER: return "(integer) ";
    case RESP_DOUBLE: return "(double) ";
    case RESP_BIG_NUMBER: return "(big number) ";
    case RESP_NULL: return "(nil)";
    case RESP_BOOL: return is_true(item) ? "(true)" : "(false)";
    case RESP_ARRAY: return "(empty array)";
    case RESP_SET: return "(empty set)";
    case RESP_MAP: return "(empty hash)";
    case RESP_PUSH: return "(empty push)";
    default: return "";
    }
}

static void put_standard(Walk *walk, size_t indent) {
    RespItem item = next_item(walk);
    if (item.count > 0) put_numbered(walk, item, indent);
    else if (item.type == RESP_BULK) text_quote(item.text, walk->printer.out);
    else if (item.type == RESP_BOOL) put(walk, label(item));
    else put(walk, label(item)), put_bytes(walk, item.text);
}

// The push that tracking sends has a line of its own. False if the reply is anything else.
static bool put_invalidation(Walk *walk) {
    Slice rest = walk->rest;
    RespItem push = resp_take(&rest);
    if (push.type != RESP_PUSH || push.count != 2 || !slice_is(resp_take(&rest).text, "invalidate"))
        return false;
    RespItem keys = resp_take(&rest);
    if (keys.type != RESP_ARRAY) return false;
    put(walk, "-> invalidate: ");
    for (size_t i = 0; i < keys.count; i++) {
        put(walk, i ? ", '" : "'");
        put_bytes(walk, resp_peek(resp_take_value(&rest)).text);
        put(walk, "'");
    }
    return true;
}

// The formats for programs.

// Prints an aggregate's values with `between` them, and `in_pair` inside each pair of a map.
static void put_values(Walk *walk, RespItem aggregate, void (*put_value)(Walk *), Slice between,
                       Slice in_pair) {
    walk->depth++;
    for (size_t i = 0; i < aggregate.count; i++) {
        if (i > 0)
            buffer_append(walk->printer.out,
                          aggregate.type == RESP_MAP && i % 2 ? in_pair : between);
        put_value(walk);
    }
    walk->depth--;
}

static void put_raw(Walk *walk) {
    RespItem item = next_item(walk);
    if (item.count > 0) put_values(walk, item, put_raw, walk->printer.between_values, SLICE(" "));
    else if (item.type == RESP_BOOL) put(walk, label(item));
    else put_bytes(walk, item.text);
    if (item.type == RESP_ERROR) put(walk, "\n");
}

static bool is_number(RespItem item) {
    return item.type == RESP_INTEGER || item.type == RESP_DOUBLE || item.type == RESP_BIG_NUMBER;
}

static void put_csv(Walk *walk) {
    RespItem item = next_item(walk);
    if (item.type == RESP_ERROR) put(walk, "ERROR,");
    if (resp_is_aggregate(item)) put_values(walk, item, put_csv, SLICE(","), SLICE(","));
    else if (item.type == RESP_NULL) put(walk, "NULL");
    else if (item.type == RESP_BOOL) put(walk, is_true(item) ? "true" : "false");
    else if (is_number(item)) put_bytes(walk, item.text);
    else text_quote(item.text, walk->printer.out);
}

static void put_json_string(Walk *walk, Slice text) {
    static const char specials[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    put(walk, "\"");
    for (size_t at = 0;; at++) {
        size_t start = at;
        while (at < text.size && (unsigned char)text.data[at] >= ' ' && text.data[at] != '"' &&
               text.data[at] != '\\')
            at++;
        put_bytes(walk, (Slice){text.data + start, at - start});
        if (at == text.size) break;
        const char *special = memchr(specials, text.data[at], sizeof specials - 1);
        if (special) buffer_printf(walk->printer.out, "\\%c", letters[special - specials]);
        else buffer_printf(walk->printer.out, "\\u%04x", text.data[at]);
    }
    put(walk, "\"");
}

static void put_json(Walk *walk);

// JSON has only strings for names. An aggregate's values are joined by commas to make one.
static void put_json_name(Walk *walk) {
    Buffer name = {};
    Walk inner = {{.format = FORMAT_RAW, .between_values = SLICE(","), .out = &name},
                  walk->rest,
                  walk->depth};
    put_raw(&inner);
    walk->rest = inner.rest;
    put_json_string(walk, buffer_slice(&name));
    buffer_free(&name);
}

static void put_json_pair(Walk *walk) { put_json_name(walk), put(walk, ":"), put_json(walk); }

static void put_json(Walk *walk) {
    RespItem item = next_item(walk);
    if (item.type == RESP_MAP) {
        RespItem pairs = {.type = RESP_ARRAY, .count = item.count / 2};
        put(walk, "{"), put_values(walk, pairs, put_json_pair, SLICE(","), SLICE("")),
            put(walk, "}");
    } else if (resp_is_aggregate(item)) {
        put(walk, "["), put_values(walk, item, put_json, SLICE(","), SLICE("")), put(walk, "]");
    } else if (item.type == RESP_ERROR) {
        put(walk, "{\"error\":"), put_json_string(walk, item.text), put(walk, "}");
    } else if (item.type == RESP_NULL || item.type == RESP_BOOL) {
        put(walk, item.type == RESP_NULL ? "null" : is_true(item) ? "true" : "false");
    } else if (is_number(item) && !memchr(item.text.data, 'n', item.text.size)) { // inf, nan
        put_bytes(walk, item.text);
    } else {
        put_json_string(walk, item.text);
    }
}

void print_reply(const Printer *printer, Slice reply) {
    Walk walk = {.printer = *printer, .rest = reply};
    switch (printer->format) {
    case FORMAT_STANDARD:
        if (!put_invalidation(&walk)) put_standard(&walk, 0);
        break;
    case FORMAT_RAW: put_raw(&walk); break;
    case FORMAT_CSV: put_csv(&walk); break;
    case FORMAT_JSON: put_json(&walk); break;
    }
    buffer_append(printer->out, printer->format == FORMAT_RAW ? printer->after_reply : SLICE("\n"));
}

void print_report(const Printer *printer, Slice reply) {
    RespItem item = resp_peek(reply);
    if (item.type != RESP_BULK && item.type != RESP_VERBATIM) {
        print_reply(printer, reply);
        return;
    }
    Walk walk = {.printer = *printer};
    put_bytes(&walk, item.text);
    if (printer->is_for_terminal && item.text.size > 0 &&
        item.text.data[item.text.size - 1] != '\n')
        put(&walk, "\n");
}

bool print_monitored(const Printer *printer, Slice reply) {
    RespItem item = resp_peek(reply);
    if (printer->format != FORMAT_STANDARD || item.type != RESP_STATUS) return false;
    const char *origin_end = memmem(item.text.data, item.text.size, "] \"", 3);
    if (!origin_end) return false;
    Slice origin = slice_prefix(item.text, (size_t)(origin_end + 1 - item.text.data));
    Slices words = {};
    Buffer unquoted = {};
    bool is_sound = words_split(slice_from(item.text, origin.size), &words, &unquoted);
    if (is_sound) {
        text_show(origin, printer->out);
        VECTOR_EACH (&words, word)
            buffer_append_byte(printer->out, ' '), text_quote(*word, printer->out);
        buffer_append_byte(printer->out, '\n');
    }
    vector_free(&words);
    buffer_free(&unquoted);
    return is_sound;
}
