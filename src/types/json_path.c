// A recursive descent over this grammar, with spaces allowed inside brackets:
//
//   steps    = { "." child | ".." child | bracket }
//   child    = name | "*" | bracket
//   bracket  = "[" selector { "," selector } "]"
//   selector = quoted | "*" | integer | [integer] ":" [integer] [":" [integer]] | "?" any
//   any      = all { "||" all }
//   all      = test { "&&" test }
//   test     = "!" test | "(" any ")" | operand [comparison operand]
//   operand  = "@" steps | "$" steps | quoted | number | "true" | "false" | "null"
#include "types/json_path.h"

#include <ctype.h>

#include "base/utf8.h"
#include "types/json_parse.h"
#include "types/json_regex.h"

typedef struct Compiler {
    JsonPath *path;
    Slice text;
    size_t at, nesting, patterns;
} Compiler;

static bool read_steps(Compiler *compiler, uint32_t *first, uint32_t *last);
static bool read_list(Compiler *compiler, JsonTestKind kind, uint32_t *id);

static bool fail(Compiler *compiler, const char *error) {
    compiler->path->error = error;
    compiler->path->error_at = compiler->at;
    return false;
}

static uint8_t peek(const Compiler *compiler) {
    return compiler->at < compiler->text.size ? (uint8_t)compiler->text.data[compiler->at] : 0;
}

static Slice read_since(const Compiler *compiler, size_t start) {
    return (Slice){compiler->text.data + start, compiler->at - start};
}

static bool take(Compiler *compiler, char byte) {
    if (peek(compiler) != (uint8_t)byte) return false;
    compiler->at++;
    return true;
}

static void skip_spaces(Compiler *compiler) {
    while (isspace(peek(compiler))) compiler->at++;
}

static bool take_token(Compiler *compiler, const char *token) {
    skip_spaces(compiler);
    if (!slice_starts_with(slice_from(compiler->text, compiler->at), slice_of(token))) return false;
    compiler->at += strlen(token);
    return true;
}

static bool is_name_byte(uint8_t byte) {
    return isalnum(byte) || byte >= 0x80 || (byte && strchr("-_`~+#%$^/:", byte));
}

// Appends what the JSON escape at the start of `text` stands for, and returns its size or 0.
static size_t decode_escape(Slice text, char **out) {
    static const size_t sizes[] = {2, 6, 12}; // \n, \u00e9, and a pair of surrogates.
    Buffer quoted = {}, value = {};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(sizes) && !size && sizes[i] <= text.size; i++) {
        quoted.size = 0;
        buffer_printf(&quoted, "\"%.*s\"", (int)sizes[i], text.data);
        if (json_parse(buffer_slice(&quoted), &value, &(JsonParsed){})) size = sizes[i];
    }
    if (size) {
        Slice decoded = json_string(json_in(&value, 0));
        *out = bytes_copy(*out, decoded.data, decoded.size);
    }
    buffer_free(&quoted);
    json_free_all(&value);
    return size;
}

// A backslash that starts no escape stays, as patterns such as "\d" need. In a pattern only the
// quotes and the backslash itself are escaped, because "\b" is its own.
static Slice unescape(Compiler *compiler, Slice text, bool is_pattern) {
    JsonPath *path = compiler->path;
    if (!path->unescaped) path->unescaped = mem_alloc(compiler->text.size);
    // No text grows, so each has room where it stands in the path.
    char *start = path->unescaped + (text.data - compiler->text.data), *out = start;
    for (size_t size; text.size; text = slice_from(text, size)) {
        bool is_escape = text.data[0] == '\\';
        if (is_escape && text.data[1] && strchr("'\"\\", text.data[1])) {
            *out++ = text.data[1];
            size = 2;
            continue;
        }
        size = is_escape && !is_pattern ? decode_escape(text, &out) : 0;
        if (size == 0) *out++ = text.data[size++];
    }
    return (Slice){start, (size_t)(out - start)};
}

static bool at_quote(const Compiler *compiler) {
    return peek(compiler) == '"' || peek(compiler) == '\'';
}

static bool read_quoted(Compiler *compiler, bool is_pattern, Slice *text) {
    uint8_t quote = peek(compiler);
    size_t start = ++compiler->at;
    bool has_escapes = false;
    for (; peek(compiler) != quote; compiler->at++) {
        has_escapes |= take(compiler, '\\');
        if (compiler->at >= compiler->text.size) return fail(compiler, "expected a closing quote");
    }
    *text = read_since(compiler, start);
    compiler->at++;
    if (has_escapes) *text = unescape(compiler, *text, is_pattern);
    return true;
}

// Leaves `value` alone if there is none. One too large for any array is cut down to another such.
static bool take_integer(Compiler *compiler, int64_t *value) {
    skip_spaces(compiler);
    size_t start = compiler->at;
    bool negative = take(compiler, '-');
    if (!isdigit(peek(compiler))) {
        compiler->at = start;
        return false;
    }
    int64_t magnitude = 0;
    for (; isdigit(peek(compiler)); compiler->at++)
        magnitude = MIN(magnitude * 10 + (peek(compiler) - '0'), INT64_MAX / 16);
    *value = negative ? -magnitude : magnitude;
    return true;
}

// ---- Filters

static bool read_literal(Compiler *compiler, bool is_pattern) {
    Buffer *literals = &compiler->path->literals;
    Slice text;
    if (at_quote(compiler)) {
        if (!read_quoted(compiler, is_pattern, &text)) return false;
        json_put_string(literals, text);
        return true;
    }
    size_t start = compiler->at;
    while (isalnum(peek(compiler)) || (peek(compiler) && strchr("+-.", peek(compiler))))
        compiler->at++;
    if (json_parse(read_since(compiler, start), literals, &(JsonParsed){})) return true;
    compiler->at = start;
    return fail(compiler,
                "expected one of the following: @, $, a string, a number, true, false, null");
}

static bool read_operand(Compiler *compiler, bool is_pattern, JsonOperand *operand) {
    if (take_token(compiler, "@")) operand->kind = OPERAND_CURRENT;
    else if (take_token(compiler, "$")) operand->kind = OPERAND_ROOT;
    else *operand = (JsonOperand){OPERAND_LITERAL, (uint32_t)compiler->path->literals.size};
    if (operand->kind == OPERAND_LITERAL) return read_literal(compiler, is_pattern);
    operand->at = JSON_PATH_NONE;
    return read_steps(compiler, &operand->at, &(uint32_t){JSON_PATH_NONE});
}

static JsonTestKind take_comparison(Compiler *compiler) {
    static const struct {
        const char *token;
        JsonTestKind kind;
    } comparisons[] = {{"==", TEST_EQUAL},    {"!=", TEST_UNEQUAL}, {"<=", TEST_AT_MOST},
                       {">=", TEST_AT_LEAST}, {"=~", TEST_MATCHES}, {"<", TEST_LESS},
                       {">", TEST_GREATER}};
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (take_token(compiler, comparisons[i].token)) return comparisons[i].kind;
    return TEST_EXISTS;
}

static bool read_comparison(Compiler *compiler, JsonTest *test) {
    if (!read_operand(compiler, false, &test->left)) return false;
    test->kind = take_comparison(compiler);
    if (test->kind == TEST_EXISTS)
        return test->left.kind != OPERAND_LITERAL || fail(compiler, "expected a comparison");
    if (!read_operand(compiler, test->kind == TEST_MATCHES, &test->right)) return false;
    if (test->kind != TEST_MATCHES || test->right.kind != OPERAND_LITERAL) return true;

    const Json *pattern = json_in(&compiler->path->literals, test->right.at);
    if (++compiler->patterns > JSON_PATH_PATTERNS_MAX) return fail(compiler, "too many patterns");
    if (json_kind(pattern) == JSON_STRING) test->regex = json_regex_new(json_string(pattern));
    return test->regex || fail(compiler, "expected a valid regular expression");
}

static uint32_t add_test(JsonPath *path, JsonTest test) {
    test.next = JSON_PATH_NONE;
    vector_push(&path->tests, test);
    return (uint32_t)path->tests.count - 1;
}

static bool read_test(Compiler *compiler, uint32_t *id) {
    if (++compiler->nesting > JSON_PATH_NESTING_MAX) return fail(compiler, "nested too deeply");
    JsonTest test = {};
    if (take_token(compiler, "(")) {
        if (!read_list(compiler, TEST_ANY, id)) return false;
        if (!take_token(compiler, ")"))
            return fail(compiler, "expected one of the following: ), &&, ||");
    } else if (take_token(compiler, "!")) {
        if (!read_test(compiler, &test.first)) return false;
        test.kind = TEST_NOT;
        *id = add_test(compiler->path, test);
    } else {
        if (!read_comparison(compiler, &test)) return false;
        *id = add_test(compiler->path, test);
    }
    compiler->nesting--;
    return true;
}

static bool read_list_item(Compiler *compiler, JsonTestKind kind, uint32_t *id) {
    return kind == TEST_ANY ? read_list(compiler, TEST_ALL, id) : read_test(compiler, id);
}

// The grammar's `any` or `all`. A list of one is just that one.
static bool read_list(Compiler *compiler, JsonTestKind kind, uint32_t *id) {
    uint32_t first, next;
    if (!read_list_item(compiler, kind, &first)) return false;
    uint32_t last = first;
    for (; take_token(compiler, kind == TEST_ANY ? "||" : "&&"); last = next) {
        if (!read_list_item(compiler, kind, &next)) return false;
        compiler->path->tests.items[last].next = next;
    }
    *id =
        last == first ? first : add_test(compiler->path, (JsonTest){.kind = kind, .first = first});
    return true;
}

// ---- Steps

static bool read_index_or_slice(Compiler *compiler, JsonSelector *selector) {
    int64_t start = 0, end = INT64_MAX, stride = 1;
    bool has_start = take_integer(compiler, &start);
    if (!take_token(compiler, ":")) {
        *selector = (JsonSelector){.kind = SELECT_INDEX, .index = start};
        return has_start ||
               fail(compiler, "expected one of the following: a string, an index, a slice, *, ?");
    }
    take_integer(compiler, &end);
    if (take_token(compiler, ":")) take_integer(compiler, &stride);
    *selector = (JsonSelector){.kind = SELECT_SLICE, .slice = {start, end, stride}};
    return stride > 0 || fail(compiler, "expected a step above zero");
}

static bool read_selector(Compiler *compiler, JsonSelector *selector) {
    if (take_token(compiler, "*")) {
        selector->kind = SELECT_ALL;
        return true;
    }
    if (take_token(compiler, "?")) {
        selector->kind = SELECT_FILTER;
        return read_list(compiler, TEST_ANY, &selector->test);
    }
    if (at_quote(compiler)) {
        selector->kind = SELECT_NAME;
        return read_quoted(compiler, false, &selector->name);
    }
    return read_index_or_slice(compiler, selector);
}

static uint32_t add_selector(JsonPath *path, JsonSelector selector) {
    selector.next_selector = selector.next_step = JSON_PATH_NONE;
    path->is_static &= selector.kind == SELECT_NAME || selector.kind == SELECT_INDEX;
    vector_push(&path->selectors, selector);
    return (uint32_t)path->selectors.count - 1;
}

// What follows "[".
static bool read_bracket(Compiler *compiler, uint32_t *first) {
    JsonPath *path = compiler->path;
    uint32_t last = JSON_PATH_NONE;
    do {
        JsonSelector selector = {};
        if (!read_selector(compiler, &selector)) return false;
        uint32_t id = add_selector(path, selector);
        if (last == JSON_PATH_NONE) *first = id;
        else path->selectors.items[last].next_selector = id;
        last = id;
    } while (take_token(compiler, ","));
    path->is_static &= last == *first;
    return take_token(compiler, "]") || fail(compiler, "expected one of the following: ], a comma");
}

static bool read_child(Compiler *compiler, uint32_t *id) {
    if (take(compiler, '[')) return read_bracket(compiler, id);
    JsonSelector selector = {.kind = SELECT_ALL};
    if (!take(compiler, '*')) {
        size_t start = compiler->at;
        while (is_name_byte(peek(compiler))) compiler->at++;
        if (compiler->at == start)
            return fail(compiler, "expected one of the following: a name, *, [");
        selector = (JsonSelector){.kind = SELECT_NAME, .name = read_since(compiler, start)};
    }
    *id = add_selector(compiler->path, selector);
    return true;
}

// Adds to the steps from `first` to `last`, which may be none.
static bool read_steps(Compiler *compiler, uint32_t *first, uint32_t *last) {
    JsonPath *path = compiler->path;
    while (take(compiler, '.') || peek(compiler) == '[') {
        bool descends = take(compiler, '.');
        uint32_t id = JSON_PATH_NONE;
        if (!read_child(compiler, &id)) return false;
        path->selectors.items[id].descends = descends;
        path->is_static &= !descends;
        if (*last == JSON_PATH_NONE) *first = id;
        else path->selectors.items[*last].next_step = id;
        *last = id;
    }
    return true;
}

bool json_path_compile(JsonPath *path, Slice text) {
    *path =
        (JsonPath){.is_static = true, .first_step = JSON_PATH_NONE, .last_step = JSON_PATH_NONE};
    Compiler compiler = {.path = path, .text = text};
    path->is_legacy = json_path_is_legacy(text);
    if (slice_equal(text, SLICE("$")) || slice_equal(text, SLICE("."))) return true;
    if (text.size > JSON_PATH_SIZE_MAX) return fail(&compiler, "the path is longer than 1 MiB");
    if (!utf8_is_valid(text)) return fail(&compiler, "the path is not UTF-8");

    compiler.at = path->is_legacy ? 0 : 1;
    if (path->is_legacy && peek(&compiler) != '.') {
        if (!read_child(&compiler, &path->first_step)) return false;
        path->last_step = path->first_step;
    }
    if (!read_steps(&compiler, &path->first_step, &path->last_step)) return false;
    skip_spaces(&compiler);
    return compiler.at == text.size ||
           fail(&compiler, "expected one of the following: ., [, the end");
}

void json_path_free(JsonPath *path) {
    if (path->selectors.count == 0 && !path->error) return;
    VECTOR_EACH (&path->tests, test) json_regex_free(test->regex);
    vector_free(&path->selectors);
    vector_free(&path->tests);
    json_free_all(&path->literals);
    mem_free(path->unescaped);
}
