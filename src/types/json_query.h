// Finds the values that a path matches, within limits that no path can get around.
//
// Ownership: Matches borrow from the document, and last until it changes.
#pragma once
#include "types/json_path.h"

// What the queries of one command may still spend on one document.
typedef struct JsonBudget {
    int64_t steps;  // Values visited, tests made, and bytes compared by the eight.
    int64_t places; // Values matched, and containers on the way to them.
} JsonBudget;

// Enough to match every value of the document, and to test each in several ways.
static inline JsonBudget json_budget(const Json *root) {
    int64_t size = (int64_t)json_memory(root);
    return (JsonBudget){.steps = 10000000 + 64 * size, .places = 1000000 + size};
}

#define JSON_NO_LIMITS ((JsonBudget){INT64_MAX, INT64_MAX})

// Where a value is. The root has depth 0 and neither parent nor position.
typedef struct JsonPlace {
    size_t parent; // Among the `places`.
    size_t position, depth;
} JsonPlace;

typedef struct JsonMatch {
    const Json *value;
    JsonPlace place;
} JsonMatch;

// A zeroed one is empty.
typedef struct JsonMatches {
    JsonMatch *items;
    size_t count, capacity;
    VECTOR(JsonPlace) places; // Of the containers around the matches.
} JsonMatches;

void json_matches_free(JsonMatches *matches);

// Replaces the matches, which come in the path's order and may repeat. False if the budget ran out.
[[nodiscard]] bool json_query(const JsonPath *path, const Json *root, JsonBudget *budget,
                              JsonMatches *matches);

// The same without the path's last step.
[[nodiscard]] bool json_query_parents(const JsonPath *path, const Json *root, JsonBudget *budget,
                                      JsonMatches *matches);

// json_equal, paid for from the budget. Once that has run out, the result means nothing.
bool json_budget_equal(JsonBudget *budget, const Json *a, const Json *b);
