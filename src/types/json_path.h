// JSONPath and RedisJSON's legacy paths, compiled. json_query.h runs them.
//
// Ownership: A path borrows from its text.
#pragma once
#include "base/vector.h"
#include "types/json.h"

constexpr size_t JSON_PATH_SIZE_MAX = 1 << 20;
constexpr size_t JSON_PATH_NESTING_MAX = 32; // Of filters, parentheses and negations.
constexpr size_t JSON_PATH_PATTERNS_MAX = 256;

// Selectors and tests refer to one another by their place in the path's vectors.
constexpr uint32_t JSON_PATH_NONE = UINT32_MAX;

typedef enum {
    SELECT_NAME,
    SELECT_INDEX,
    SELECT_SLICE,
    SELECT_ALL,
    SELECT_FILTER
} JsonSelectorKind;

// A step of a path is a list of selectors, as in [0,2]. Its first one speaks for the step.
typedef struct JsonSelector {
    JsonSelectorKind kind;
    bool descends; // The step follows "..".
    uint32_t next_selector, next_step;
    union {
        Slice name;
        int64_t index;
        struct {
            int64_t start, end, stride;
        } slice;
        uint32_t test;
    };
} JsonSelector;

typedef struct JsonOperand {
    enum { OPERAND_LITERAL, OPERAND_CURRENT, OPERAND_ROOT } kind;
    uint32_t at; // The offset in `literals`, or the first step.
} JsonOperand;

typedef enum {
    TEST_ANY, // These three have a list of tests, from `first` on.
    TEST_ALL,
    TEST_NOT,
    TEST_EXISTS, // Of `left`.
    TEST_EQUAL,
    TEST_UNEQUAL,
    TEST_LESS,
    TEST_AT_MOST,
    TEST_GREATER,
    TEST_AT_LEAST,
    TEST_MATCHES,
} JsonTestKind;

typedef struct JsonTest {
    JsonTestKind kind;
    uint32_t first, next;
    JsonOperand left, right;
    struct JsonRegex *regex; // If `right` is a literal pattern.
} JsonTest;

typedef struct JsonPath {
    bool is_legacy; // It does not start with "$", and commands answer with one value.
    bool is_static; // Each step is one name or index, so it matches at most one value.
    uint32_t first_step, last_step;
    VECTOR(JsonSelector) selectors;
    VECTOR(JsonTest) tests;
    Buffer literals;
    char *unescaped; // Holds the names that had escapes.

    const char *error; // Why it did not compile,
    size_t error_at;   // and at which byte.
} JsonPath;

// The path needs json_path_free either way.
[[nodiscard]] bool json_path_compile(JsonPath *path, Slice text);
void json_path_free(JsonPath *path);

static inline bool json_path_is_legacy(Slice text) {
    if (!slice_starts_with(text, SLICE("$"))) return true;
    return text.size > 1 && text.data[1] != '.' && text.data[1] != '[';
}

static inline bool json_path_is_root(const JsonPath *path) {
    return path->first_step == JSON_PATH_NONE;
}
