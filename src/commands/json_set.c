// The JSON commands that store, merge and remove values of any kind.
#include <stdlib.h>

#include "commands/json_request.h"
#include "types/json_wide.h"

#define COMMAND_GROUP "json"

typedef enum { ALWAYS, IF_ABSENT, IF_PRESENT } Condition;

// What storing a value at a path comes to.
typedef enum { REFUSED, NO_CHANGE, NEW_ROOT, OVER_MATCHES, NEW_MEMBER } Outcome;

static Outcome fail(JsonRequest *request, const char *error) {
    return json_reply_error(request, error), REFUSED;
}

static const JsonSelector *last_selector(const JsonPath *path) {
    return &path->selectors.items[path->last_step];
}

// Leaves the object that is to get the member as the one match.
static Outcome plan_member(JsonRequest *request) {
    JsonMatches *parents = &request->matches;
    if (!request->path.is_static) return fail(request, "Err wrong static path");
    if (last_selector(&request->path)->kind == SELECT_INDEX)
        return fail(request, "ERR array index out of range");
    if (!json_query_parents(&request->path, request->document->root, &request->budget, parents))
        return fail(request, ERR_JSON_TOO_MUCH_WORK);
    if (parents->count == 0 || json_kind(parents->items[0].value) != JSON_OBJECT) return NO_CHANGE;
    return json_request_has_room(request, 1) ? NEW_MEMBER : REFUSED;
}

// Needs the key, the path and the value. Changes nothing.
static Outcome plan_store(JsonRequest *request, Condition condition) {
    if (condition == IF_PRESENT && !request->document) return NO_CHANGE;
    if (json_path_is_root(&request->path))
        return condition == IF_ABSENT && request->document ? NO_CHANGE : NEW_ROOT;
    if (!request->document) return fail(request, "ERR new objects must be created at the root");
    if (!json_request_match(request)) return REFUSED;
    if (request->matches.count == 0)
        return condition == IF_PRESENT ? NO_CHANGE : plan_member(request);
    if (condition == IF_ABSENT) return NO_CHANGE;
    return json_request_has_room(request, 0) ? OVER_MATCHES : REFUSED;
}

static void add_member(const Json *object, const void *context, Buffer *out) {
    const JsonRequest *request = context;
    JsonWide *wide = json_wide_open(object);
    json_wide_append(wide, last_selector(&request->path)->name, json_request_first_value(request));
    json_wide_close(wide, out);
}

// A small document is overwritten where it is. A large one is the store's to dispose of.
static void store_root(JsonRequest *request) {
    constexpr int SMALL_DOCUMENT = 16 << 10;
    JsonDocument *old = request->document, fresh = {};
    if (old && json_memory(old->root) <= SMALL_DOCUMENT) {
        json_free(old->root);
        json_document_store(old, json_request_first_value(request));
    } else {
        json_document_store(&fresh, json_request_first_value(request));
        key_update(request->call, request->key, value_object(TYPE_JSON, fresh.root));
    }
}

// A new root or member takes the request's value over, and matches get copies.
static void apply_store(JsonRequest *request, Outcome outcome) {
    if (outcome == OVER_MATCHES) {
        json_matches_sort(&request->matches, true);
        json_edit(request->document, &request->matches, json_change_replace,
                  json_request_first_value(request));
        return;
    }
    if (outcome == NEW_ROOT) store_root(request);
    else json_edit(request->document, &request->matches, add_member, request);
    request->values.size = 0;
}

static Replied reply_stored(JsonRequest *request, Outcome outcome) {
    if (outcome == REFUSED) return REPLIED;
    if (outcome == NO_CHANGE) return reply_null(request->call);
    apply_store(request, outcome);
    json_request_changed(request);
    return reply_ok(request->call);
}

// The key at `index`, and the path and the value after it.
static bool read_triple(JsonRequest *request, size_t index) {
    return json_request_key(request, index) && json_request_value(request, index + 2, "") &&
           json_request_path(request, arg(request->call, index + 1));
}

static void replace_value(JsonRequest *request, Buffer *value) {
    json_free_all(&request->values);
    request->values = *value;
}

static const char *const precisions[] = {
    [JSON_FP64] = "FP64", [JSON_FP32] = "FP32", [JSON_FP16] = "FP16", [JSON_BF16] = "BF16"};

typedef struct SetOptions {
    Condition condition;
    bool rounds;
    JsonPrecision precision;
} SetOptions;

static bool read_precision(Call *call, size_t index, JsonPrecision *precision) {
    for (*precision = 0; *precision < COUNT_OF(precisions); (*precision)++)
        if (arg_is(call, index, precisions[*precision])) return true;
    return refuse(call, "ERR invalid FPHA type");
}

static bool read_set_options(Call *call, SetOptions *options) {
    for (size_t i = 4; i < call->arg_count; i++) {
        bool has_value = i + 1 < call->arg_count;
        if (options->condition == ALWAYS && (arg_is(call, i, "NX") || arg_is(call, i, "XX"))) {
            options->condition = arg_is(call, i, "NX") ? IF_ABSENT : IF_PRESENT;
        } else if (arg_is(call, i, "FPHA")) {
            if (!has_value) return reply_wrong_arity(call), false;
            if (!read_precision(call, ++i, &options->precision)) return false;
            options->rounds = true;
        } else if (arg_is(call, i, "FORMAT") && has_value) {
            i++;
            if (!arg_is(call, i, "JSON") && !arg_is(call, i, "STRING"))
                return refuse(call, "ERR wrong format");
        } else {
            return refuse(call, ERR_SYNTAX);
        }
    }
    return true;
}

JSON_COMMAND(json_set, .name = "json.set", .arity = -4, JSON_WRITES(CMD_DENYOOM), .since = "8.0.0",
             .syntax = "key path value [<NX|XX>] [FPHA <FP16|BF16|FP32|FP64>]",
             .summary = "Stores a document, replaces the values at a path, or adds a member.");

static Replied run_json_set(JsonRequest *request) {
    SetOptions options = {};
    if (!read_set_options(request->call, &options) || !read_triple(request, 1)) return REPLIED;
    if (options.rounds) {
        Buffer rounded = {};
        bool is_in_range =
            json_put_rounded(&rounded, json_request_first_value(request), options.precision);
        replace_value(request, &rounded);
        if (!is_in_range)
            return reply_errorf(request->call, "value out of range for %s",
                                precisions[options.precision]);
    }
    return reply_stored(request, plan_store(request, options.condition));
}

JSON_COMMAND(json_merge, .name = "json.merge", .arity = 4, JSON_WRITES(CMD_DENYOOM),
             .since = "8.0.0", .syntax = "key path value",
             .summary = "Merges a patch into the values at a path; its null members delete.");

static Replied run_json_merge(JsonRequest *request) {
    if (!read_triple(request, 1)) return REPLIED;
    const Json *patch = json_request_first_value(request);
    Outcome outcome = plan_store(request, ALWAYS);
    if (outcome == OVER_MATCHES || (outcome == NEW_ROOT && request->document)) {
        if (outcome == NEW_ROOT && !json_request_match(request)) return REPLIED;
        json_matches_sort(&request->matches, false);
        json_request_edit(request, json_change_merge, patch);
        return reply_ok(request->call);
    }
    Buffer merged = {};
    json_change_merge(nullptr, patch, &merged);
    replace_value(request, &merged);
    return reply_stored(request, outcome);
}

// JSON.MSET checks every triple against the documents as they are, and only then stores.

// Stores a triple whose document earlier ones may have changed. They may have taken its place
// away, and then it stores nothing.
static Outcome store_triple(JsonRequest *request) {
    const JsonPath *path = &request->path;
    if (!json_path_is_root(path) &&
        (!path->is_static || last_selector(path)->kind == SELECT_INDEX)) {
        if (!json_request_match(request)) return REFUSED;
        if (request->matches.count == 0) return NO_CHANGE;
    }
    Outcome outcome = plan_store(request, ALWAYS);
    if (outcome != REFUSED && outcome != NO_CHANGE) apply_store(request, outcome);
    return outcome;
}

typedef struct Triple {
    JsonRequest request;
    size_t index; // Of its key among the arguments.
} Triple;

typedef VECTOR(Triple) Triples;

static int by_place(const void *left, const void *right) {
    const Triple *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static int by_key(const void *left, const void *right) {
    const Triple *a = left, *b = right;
    int order = slice_compare(a->request.key->name, b->request.key->name);
    return order ? order : by_place(left, right);
}

// Tries one key's triples on a copy of its document.
static bool rehearse(const Triple *first, const Triple *end) {
    JsonDocument copy = json_document_copy(first->request.document);
    bool passes = true;
    for (const Triple *triple = first; passes && triple < end; triple++) {
        JsonRequest trial;
        json_request_start(&trial, triple->request.call);
        passes = read_triple(&trial, triple->index);
        if (passes && json_path_is_root(&trial.path)) {
            json_free(copy.root);
            json_document_store(&copy, json_request_first_value(&trial));
            trial.values.size = 0;
        } else if (passes) {
            json_request_use(&trial, &copy);
            passes = store_triple(&trial) != REFUSED;
        }
        json_request_end(&trial);
    }
    json_document_free(&copy);
    return passes;
}

// What a path with wildcards matches depends on earlier triples for its key, so it may meet a limit
// that it did not meet in the old document. That must be known before anything is stored.
static bool check_repeated_keys(Triples *triples) {
    qsort(triples->items, triples->count, sizeof(Triple), by_key);
    const Triple *end = triples->items + triples->count;
    bool passes = true;
    for (const Triple *first = triples->items, *next; passes && first < end; first = next) {
        bool is_certain = true;
        for (next = first + 1; next < end && next->request.key == first->request.key; next++)
            is_certain &= next->request.path.is_static;
        passes = is_certain || rehearse(first, next);
    }
    qsort(triples->items, triples->count, sizeof(Triple), by_place);
    return passes;
}

static bool check_triples(Call *call, Triples *triples) {
    bool are_static = true;
    for (size_t index = 1; index < call->arg_count; index += 3) {
        vector_push(triples, (Triple){.index = index});
        JsonRequest *request = &triples->items[triples->count - 1].request;
        json_request_start(request, call);
        if (!read_triple(request, index) || plan_store(request, ALWAYS) == REFUSED) return false;
        json_matches_free(&request->matches);
        // Its place may exist only once earlier triples are stored.
        size_t depth = request->path.is_static ? request->path.selectors.count : 0;
        if (depth + request->value_height > JSON_DEPTH_MAX) return refuse(call, ERR_JSON_TOO_DEEP);
        are_static &= request->path.is_static;
    }
    return are_static || check_repeated_keys(triples);
}

COMMAND(json_mset, .name = "json.mset", .arity = -4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_MODULE,
        .acl = ACL_JSON, .keys = {KEYS_RANGE(1, -1, 3, KEY_MODIFIES)}, .since = "8.0.0",
        .syntax = "<key path value> ...",
        .summary = "Stores values at paths in several documents at once.");

static Replied cmd_json_mset(Call *call) {
    if (call->arg_count % 3 != 1) return reply_wrong_arity(call);
    Triples triples = {};
    bool passes = check_triples(call, &triples);
    VECTOR_EACH (&triples, triple) {
        JsonRequest *request = &triple->request;
        if (passes && json_request_key(request, triple->index)) {
            request->budget = JSON_NO_LIMITS; // The checks have paid.
            if (store_triple(request) != NO_CHANGE) json_request_changed(request);
        }
        json_request_end(request);
    }
    vector_free(&triples);
    return passes ? reply_ok(call) : REPLIED;
}

JSON_COMMAND(json_del, .name = "json.del", .arity = -2, JSON_WRITES(0), .since = "8.0.0",
             .syntax = "key [path]", .summary = "Removes the values at a path, and counts them.");

static Replied run_json_del(JsonRequest *request) {
    Call *call = request->call;
    if (!json_request_find_last(request, 2)) return REPLIED;
    json_matches_sort(&request->matches, true);
    if (request->matches.count == 0) return reply_int(call, 0);
    bool is_root = json_path_is_root(&request->path);
    if (!is_root) json_edit(request->document, &request->matches, json_change_remove, nullptr);
    // RedisJSON keeps no document that a removal has left empty.
    if (is_root || json_count(request->document->root) == 0) key_delete(call, request->key);
    key_changed(call, request->key, NOTIFY_MODULE, "json.del");
    return reply_int(call, (int64_t)request->matches.count);
}

COMMAND(json_forget, .name = "json.forget", .arity = -2, JSON_WRITES(0), .since = "8.0.0",
        .syntax = "key [path]", .summary = "Is another name for JSON.DEL.");

static Replied cmd_json_forget(Call *call) { return cmd_json_del(call); }

static bool can_clear(const Json *value, const void *) {
    if (json_is_container(value)) return json_count(value) > 0;
    return json_kind(value) == JSON_NUMBER && json_number(value).digits != 0;
}

static void clear(const Json *value, const void *, Buffer *out) {
    if (json_is_container(value)) json_put_empty(out, json_kind(value));
    else json_put_number(out, json_integer(0));
    json_free(value);
}

JSON_COMMAND(
    json_clear, .name = "json.clear", .arity = -2, JSON_WRITES(0), .since = "8.0.0",
    .syntax = "key [path]",
    .summary = "Empties the containers and zeroes the numbers at a path, and counts them.");

static Replied run_json_clear(JsonRequest *request) {
    if (!json_request_find_last(request, 2)) return REPLIED;
    if (!request->document) return reply_error(request->call, ERR_JSON_NO_KEY);
    json_request_keep(request, can_clear, nullptr);
    json_matches_sort(&request->matches, true);
    json_request_edit(request, clear, nullptr);
    return reply_int(request->call, (int64_t)request->matches.count);
}
