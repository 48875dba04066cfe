// The search is depth first. Each step goes down a level, so its recursion is bounded by the
// document's depth times the nesting of filters.
#include "types/json_query.h"

#include "types/json_regex.h"

constexpr size_t BYTES_PER_STEP = 8;
constexpr size_t LOOKUP_STEPS = 4;  // Finding a child skips up to a page of others.
constexpr size_t SEARCH_STEPS = 16; // Setting a regular expression to work.

// Compiling a pattern that comes from the document: once, and for each of its bytes.
constexpr size_t COMPILE_STEPS = 256;
constexpr size_t PATTERN_STEPS = 16;

constexpr size_t UNRECORDED = SIZE_MAX;

// A value on the way down. Its place is recorded only once something inside it matches.
typedef struct Visit {
    const Json *value;
    struct Visit *parent;
    size_t position, depth, place;
} Visit;

typedef struct Search {
    const JsonPath *path;
    const Json *root;
    JsonBudget *budget;
    uint32_t end_step;
    JsonMatches *matches; // Null for an operand, which needs only these:
    const Json *first;
    size_t count;
} Search;

static void follow(Search *search, uint32_t step, Visit *visit);

static bool spend(JsonBudget *budget, size_t steps) {
    return (budget->steps -= (int64_t)steps) >= 0;
}

// Two values are enough to know that an operand is not one.
static bool is_over(const Search *search) { return search->budget->steps < 0 || search->count > 1; }

bool json_budget_equal(JsonBudget *budget, const Json *a, const Json *b) {
    size_t size = MIN(json_memory(a), json_memory(b));
    return spend(budget, 1 + (json_is_container(a) ? size : size / BYTES_PER_STEP)) &&
           json_equal(a, b);
}

// ---- Filters

// Returns how many values the operand has, counting to two, and gives the first.
static size_t evaluate(const Search *outer, JsonOperand operand, const Json *current,
                       const Json **value) {
    if (operand.kind == OPERAND_LITERAL) {
        *value = json_in(&outer->path->literals, operand.at);
        return 1;
    }
    Search search = {.path = outer->path,
                     .root = outer->root,
                     .budget = outer->budget,
                     .end_step = JSON_PATH_NONE};
    follow(&search, operand.at,
           &(Visit){.value = operand.kind == OPERAND_ROOT ? outer->root : current});
    *value = search.first;
    return search.count;
}

// False for values that have no order between them.
static bool order_of(JsonBudget *budget, const Json *a, const Json *b, int *order) {
    if (json_kind(a) != json_kind(b)) return false;
    switch (json_kind(a)) {
    case JSON_BOOL: *order = json_bool(a) - json_bool(b); return true;
    case JSON_NUMBER: *order = json_number_compare(json_number(a), json_number(b)); return true;
    case JSON_STRING:
        *order = slice_compare(json_string(a), json_string(b));
        return spend(budget, MIN(json_string(a).size, json_string(b).size) / BYTES_PER_STEP);
    default: *order = 0; return json_budget_equal(budget, a, b);
    }
}

static bool matches_pattern(JsonBudget *budget, JsonRegex *literal, const Json *text,
                            const Json *pattern) {
    if (json_kind(text) != JSON_STRING || json_kind(pattern) != JSON_STRING) return false;
    size_t steps = SEARCH_STEPS + json_string(text).size / BYTES_PER_STEP;
    if (!literal) steps += COMPILE_STEPS + PATTERN_STEPS * json_string(pattern).size;
    if (!spend(budget, steps)) return false;
    JsonRegex *regex = literal ? literal : json_regex_new(json_string(pattern));
    bool found = regex && json_regex_search(regex, json_string(text), &budget->steps);
    if (!literal) json_regex_free(regex);
    return found;
}

// An operand that is not exactly one value is unequal to everything.
static bool compares(const Search *search, const JsonTest *test, const Json *current) {
    const Json *a, *b;
    if (evaluate(search, test->left, current, &a) != 1 ||
        evaluate(search, test->right, current, &b) != 1)
        return test->kind == TEST_UNEQUAL;
    if (test->kind == TEST_MATCHES) return matches_pattern(search->budget, test->regex, a, b);
    int order;
    if (!order_of(search->budget, a, b, &order)) return test->kind == TEST_UNEQUAL;
    switch (test->kind) {
    case TEST_EQUAL: return order == 0;
    case TEST_UNEQUAL: return order != 0;
    case TEST_LESS: return order < 0;
    case TEST_AT_MOST: return order <= 0;
    case TEST_GREATER: return order > 0;
    default: return order >= 0;
    }
}

static bool passes(const Search *search, uint32_t id, const Json *current) {
    const JsonTest *tests = search->path->tests.items, *test = &tests[id];
    if (!spend(search->budget, 1)) return false;
    switch (test->kind) {
    case TEST_ANY:
    case TEST_ALL: {
        bool decisive = test->kind == TEST_ANY;
        for (id = test->first; id != JSON_PATH_NONE; id = tests[id].next)
            if (passes(search, id, current) == decisive) return decisive;
        return !decisive;
    }
    case TEST_NOT: return !passes(search, test->first, current);
    case TEST_EXISTS: return evaluate(search, test->left, current, &(const Json *){}) > 0;
    default: return compares(search, test, current);
    }
}

// ---- Steps

static JsonPlace place_of(Search *search, const Visit *visit) {
    if (--search->budget->places < 0) search->budget->steps = -1;
    Visit *parent = visit->parent;
    if (visit->depth > 1 && parent->place == UNRECORDED) {
        JsonPlace place = place_of(search, parent);
        parent->place = search->matches->places.count;
        vector_push(&search->matches->places, place);
    }
    return (JsonPlace){parent ? parent->place : UNRECORDED, visit->position, visit->depth};
}

static void record(Search *search, const Visit *visit) {
    if (search->matches) {
        JsonMatch match = {visit->value, place_of(search, visit)};
        vector_push(search->matches, match);
    } else if (search->count++ == 0) {
        search->first = visit->value;
    }
}

static void enter(Search *search, uint32_t step, Visit *parent, const Json *child,
                  size_t position) {
    follow(search, step, &(Visit){child, parent, position, parent->depth + 1, UNRECORDED});
}

static int64_t clamp_index(int64_t index, int64_t count) {
    return index < 0 ? MAX(index + count, 0) : MIN(index, count);
}

static void select_items(Search *search, const JsonSelector *selector, uint32_t next,
                         Visit *array) {
    int64_t count = (int64_t)json_count(array->value), start, end, stride = 1;
    if (selector->kind == SELECT_INDEX) {
        start = selector->index < 0 ? selector->index + count : selector->index;
        end = start < 0 ? start : MIN(start + 1, count);
    } else {
        start = clamp_index(selector->slice.start, count);
        end = clamp_index(selector->slice.end, count);
        stride = selector->slice.stride;
    }
    for (int64_t at = start; at < end && !is_over(search); at += stride)
        if (spend(search->budget, LOOKUP_STEPS))
            enter(search, next, array, json_at(array->value, (size_t)at), (size_t)at);
}

static void select_member(Search *search, Slice name, uint32_t next, Visit *object) {
    if (!spend(search->budget, LOOKUP_STEPS + name.size / BYTES_PER_STEP)) return;
    size_t position;
    const Json *member = json_find(object->value, name, &position);
    if (member) enter(search, next, object, member, position);
}

static void select_children(Search *search, const JsonSelector *selector, uint32_t next,
                            Visit *visit) {
    bool is_array = json_kind(visit->value) == JSON_ARRAY;
    switch (selector->kind) {
    case SELECT_NAME:
        if (!is_array) select_member(search, selector->name, next, visit);
        break;
    case SELECT_INDEX:
    case SELECT_SLICE:
        if (is_array) select_items(search, selector, next, visit);
        break;
    default:
        for (JsonWalk at = json_walk(visit->value); !is_over(search) && json_next(&at);)
            if (selector->kind == SELECT_ALL || passes(search, selector->test, at.value))
                enter(search, next, visit, at.value, at.position);
        break;
    }
}

// Takes the steps from `step` on, starting at the visited value.
static void follow(Search *search, uint32_t step, Visit *visit) {
    if (!spend(search->budget, 1)) return;
    if (step == search->end_step) {
        record(search, visit);
        return;
    }
    if (!json_is_container(visit->value)) return;
    const JsonSelector *selectors = search->path->selectors.items;
    for (uint32_t id = step; id != JSON_PATH_NONE && !is_over(search);
         id = selectors[id].next_selector)
        if (spend(search->budget, 1))
            select_children(search, &selectors[id], selectors[step].next_step, visit);
    if (!selectors[step].descends) return;
    for (JsonWalk at = json_walk(visit->value); !is_over(search) && json_next(&at);)
        enter(search, step, visit, at.value, at.position);
}

static bool run(const JsonPath *path, uint32_t end_step, const Json *root, JsonBudget *budget,
                JsonMatches *matches) {
    matches->count = matches->places.count = 0;
    Search search = {
        .path = path, .root = root, .budget = budget, .end_step = end_step, .matches = matches};
    follow(&search, path->first_step, &(Visit){.value = root, .place = UNRECORDED});
    return budget->steps >= 0;
}

bool json_query(const JsonPath *path, const Json *root, JsonBudget *budget, JsonMatches *matches) {
    return run(path, JSON_PATH_NONE, root, budget, matches);
}

bool json_query_parents(const JsonPath *path, const Json *root, JsonBudget *budget,
                        JsonMatches *matches) {
    return run(path, path->last_step, root, budget, matches);
}

void json_matches_free(JsonMatches *matches) {
    vector_free(&matches->places);
    vector_free(matches);
}
