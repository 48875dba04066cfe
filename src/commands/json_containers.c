// The JSON commands for arrays and objects.
#include "commands/json_request.h"
#include "types/json_wide.h"

#define COMMAND_GROUP "json"

#define NOT_AN_ARRAY ERR_JSON_NO_PATH_OR("not an array")
#define NOT_AN_OBJECT ERR_JSON_NO_PATH_OR("not an object")

static int64_t count_of(const Json *container) { return (int64_t)json_count(container); }

// A negative index counts from the end.
static int64_t from_start(int64_t index, int64_t count) {
    return index < 0 ? index + count : index;
}

static int64_t clamp(int64_t index, int64_t count, int64_t last) {
    return MAX(0, MIN(from_start(index, count), last));
}

// With the values that are being added, if there are any.
static bool reply_count(JsonRequest *request, const Json *container) {
    return reply_int(request->call, count_of(container) + (int64_t)request->value_count), true;
}

static bool read_values(JsonRequest *request, size_t first) {
    for (size_t i = first; i < request->call->arg_count; i++)
        if (!json_request_value(request, i, "")) return false;
    return true;
}

static void insert_values(const Json *array, const void *context, Buffer *out) {
    const JsonRequest *request = context;
    int64_t position = clamp(request->start, count_of(array), count_of(array));
    JsonWide *wide = json_wide_open(array);
    size_t mark = out->size;
    JSON_EACH (&request->values, value) json_put_copy(out, value);
    json_wide_insert(wide, (size_t)position, slice_from(buffer_slice(out), mark));
    out->size = mark;
    json_wide_close(wide, out);
}

static const JsonAction insertion = {
    .kind = JSON_ARRAY, .mismatch = NOT_AN_ARRAY, .reply = reply_count, .change = insert_values};

JSON_COMMAND(json_arrappend, .name = "json.arrappend", .arity = -4, JSON_WRITES(CMD_DENYOOM),
             .since = "8.0.0", .syntax = "key path value ...",
             .summary = "Appends values to the arrays at a path.");

static Replied run_json_arrappend(JsonRequest *request) {
    if (!read_values(request, 3) || !json_request_find(request, 2)) return REPLIED;
    request->start = INT64_MAX;
    return json_request_write(request, &insertion);
}

JSON_COMMAND(json_arrinsert, .name = "json.arrinsert", .arity = -5, JSON_WRITES(CMD_DENYOOM),
             .since = "8.0.0", .syntax = "key path index value ...",
             .summary = "Inserts values before an index in the arrays at a path.");

static Replied run_json_arrinsert(JsonRequest *request) {
    if (!json_request_integer(request, 3, &request->start) || !read_values(request, 4) ||
        !json_request_find(request, 2))
        return REPLIED;
    VECTOR_EACH (&request->matches, match) {
        if (json_kind(match->value) != JSON_ARRAY) continue;
        int64_t count = count_of(match->value);
        if (request->start < -count || request->start > count)
            return json_reply_error(request, "ERR index out of bounds");
    }
    return json_request_write(request, &insertion);
}

static size_t popped_position(const JsonRequest *request, const Json *array) {
    return (size_t)clamp(request->start, count_of(array), count_of(array) - 1);
}

static bool reply_popped(JsonRequest *request, const Json *array) {
    if (json_count(array) == 0) return reply_null(request->call), true;
    return json_reply_value(request, json_at(array, popped_position(request, array)));
}

// Removes the items from `first` to just before `end`.
static void remove_items(JsonWide *array, size_t first, size_t end) {
    while (end-- > first) {
        json_free(json_wide_at(array, end));
        json_wide_remove(array, end);
    }
}

static void pop(const Json *array, const void *request, Buffer *out) {
    size_t position = popped_position(request, array);
    JsonWide *wide = json_wide_open(array);
    remove_items(wide, position, position + 1);
    json_wide_close(wide, out);
}

JSON_COMMAND(
    json_arrpop, .name = "json.arrpop", .arity = -2, JSON_WRITES(0), .since = "8.0.0",
    .syntax = "key [FORMAT <STRINGS|EXPAND1|EXPAND>] [path [index]]",
    .summary = "Removes and gives one item, by default the last, of the arrays at a path.");

static Replied run_json_arrpop(JsonRequest *request) {
    static const JsonAction action = {.kind = JSON_ARRAY,
                                      .mismatch = NOT_AN_ARRAY,
                                      .reply = reply_popped,
                                      .change = pop,
                                      .skips_empty = true};
    Call *call = request->call;
    bool has_format = arg_is(call, 2, "FORMAT") && call->arg_count > 3;
    size_t path_index = has_format ? 4 : 2;
    if (call->arg_count > path_index + 2) return reply_wrong_arity(call);
    if (has_format && !json_request_format(request, 3, "STRINGS")) return REPLIED;
    bool has_index = path_index + 1 < call->arg_count;
    if (!has_index || !slice_to_int64(arg(call, path_index + 1), &request->start))
        request->start = -1;
    if (!json_request_find(request, path_index)) return REPLIED;
    if (request->path.is_legacy && request->format != FORMAT_TEXT)
        return reply_error(call, "Legacy paths are supported only with FORMAT STRINGS");
    json_request_write(request, &action);
    Slice index = slice_from_int64(&(Digits){}, request->start);
    // The journal is read as RESP2, which refuses FORMAT.
    if (has_format && call->changed)
        JOURNAL(call, arg(call, 0), arg(call, 1),
                path_index < call->arg_count ? arg(call, path_index) : SLICE("."), index);
    return REPLIED;
}

typedef struct Range {
    size_t first, end;
} Range;

static Range kept_range(const JsonRequest *request, const Json *array) {
    int64_t count = count_of(array);
    int64_t first = clamp(request->start, count, count),
            last = clamp(request->stop, count, count - 1);
    return first > last || count == 0 ? (Range){} : (Range){(size_t)first, (size_t)last + 1};
}

static bool reply_kept_count(JsonRequest *request, const Json *array) {
    Range kept = kept_range(request, array);
    return reply_int(request->call, (int64_t)(kept.end - kept.first)), true;
}

static void trim(const Json *array, const void *request, Buffer *out) {
    Range kept = kept_range(request, array);
    JsonWide *wide = json_wide_open(array);
    remove_items(wide, kept.end, json_wide_count(wide));
    remove_items(wide, 0, kept.first);
    json_wide_close(wide, out);
}

JSON_COMMAND(json_arrtrim, .name = "json.arrtrim", .arity = 5, JSON_WRITES(0), .since = "8.0.0",
             .syntax = "key path start stop",
             .summary = "Keeps only a range of the arrays at a path.");

static Replied run_json_arrtrim(JsonRequest *request) {
    static const JsonAction action = {.kind = JSON_ARRAY,
                                      .mismatch = NOT_AN_ARRAY,
                                      .reply = reply_kept_count,
                                      .change = trim,
                                      .skips_empty = true};
    if (!json_request_integer(request, 3, &request->start) ||
        !json_request_integer(request, 4, &request->stop) || !json_request_find(request, 2))
        return REPLIED;
    return json_request_write(request, &action);
}

static bool reply_position(JsonRequest *request, const Json *array) {
    if (call_is_heavy(request->call, json_count(array))) return false;
    int64_t count = count_of(array);
    size_t first = (size_t)clamp(request->start, count, count);
    size_t end = (size_t)(request->stop ? clamp(request->stop, count, count) : count);
    for (JsonWalk at = json_walk(array); json_next(&at) && at.position < end;) {
        request->budget.steps--;
        bool is_found =
            at.position >= first &&
            json_budget_equal(&request->budget, at.value, json_request_first_value(request));
        if (request->budget.steps < 0) return json_refuse(request, ERR_JSON_TOO_MUCH_WORK);
        if (is_found) return reply_int(request->call, (int64_t)at.position), true;
    }
    return reply_int(request->call, -1), true;
}

JSON_COMMAND(json_arrindex, .name = "json.arrindex", .arity = -4, JSON_READS, .since = "8.0.0",
             .syntax = "key path value [start [stop]]",
             .summary = "Finds where a value first is in the arrays at a path; -1 if nowhere.");

static Replied run_json_arrindex(JsonRequest *request) {
    static const JsonAction action = {
        .kind = JSON_ARRAY, .mismatch = ERR_JSON_EXPECTED("array"), .reply = reply_position};
    size_t count = request->call->arg_count;
    if (count > 6) return reply_wrong_arity(request->call);
    if (count > 4 && !json_request_integer(request, 4, &request->start)) return REPLIED;
    if (count > 5 && !json_request_integer(request, 5, &request->stop)) return REPLIED;
    if (!json_request_value(request, 3, "ERR ") || !json_request_find(request, 2)) return REPLIED;
    if (!request->document) return json_reply_error(request, ERR_JSON_NO_PATH);
    return json_request_read(request, &action);
}

JSON_COMMAND(json_arrlen, .name = "json.arrlen", .arity = -2, JSON_READS, .since = "8.0.0",
             .syntax = "key [path]", .summary = "Gives the lengths of the arrays at a path.");

static Replied run_json_arrlen(JsonRequest *request) {
    static const JsonAction action = {
        .kind = JSON_ARRAY, .mismatch = NOT_AN_ARRAY, .reply = reply_count};
    return json_request_find_last(request, 2) ? json_request_read(request, &action) : REPLIED;
}

// The two commands for objects answer a legacy path that has no match with null.
static Replied read_objects(JsonRequest *request, const JsonAction *action) {
    if (request->path.is_legacy && request->matches.count == 0) return reply_null(request->call);
    return json_request_read(request, action);
}

JSON_COMMAND(json_objlen, .name = "json.objlen", .arity = -2, JSON_READS, .since = "8.0.0",
             .syntax = "key [path]", .summary = "Counts the members of the objects at a path.");

static Replied run_json_objlen(JsonRequest *request) {
    static const JsonAction action = {
        .kind = JSON_OBJECT, .mismatch = ERR_JSON_EXPECTED("object"), .reply = reply_count};
    if (!json_request_find_last(request, 2)) return REPLIED;
    if (!request->document && !request->path.is_legacy)
        return json_reply_error(request, NOT_AN_OBJECT);
    return read_objects(request, &action);
}

static bool reply_names(JsonRequest *request, const Json *object) {
    if (call_is_heavy(request->call, json_count(object))) return false;
    reply_array(request->call, json_count(object));
    for (JsonWalk at = json_walk(object); json_next(&at);) reply_bulk(request->call, at.name);
    return true;
}

JSON_COMMAND(json_objkeys, .name = "json.objkeys", .arity = -2, JSON_READS, .since = "8.0.0",
             .syntax = "key [path]", .summary = "Gives the member names of the objects at a path.");

static Replied run_json_objkeys(JsonRequest *request) {
    static const JsonAction action = {
        .kind = JSON_OBJECT, .mismatch = NOT_AN_OBJECT, .reply = reply_names};
    return json_request_find_last(request, 2) ? read_objects(request, &action) : REPLIED;
}
