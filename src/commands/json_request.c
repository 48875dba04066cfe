#include "commands/json_request.h"

#include "types/json_parse.h"

// How much one command may add to a document by copying its values to many matches.
constexpr int COPIES_SIZE_MAX = 256 << 20;

void json_request_start(JsonRequest *request, Call *call) {
    *request = (JsonRequest){.call = call, .reply_start = reply_mark(call)};
}

void json_request_end(JsonRequest *request) {
    json_path_free(&request->path);
    if (request->matches.items) json_matches_free(&request->matches);
    if (request->values.data) json_free_all(&request->values);
}

Replied json_request_run(Call *call, JsonHandler *handler) {
    JsonRequest request;
    json_request_start(&request, call);
    handler(&request);
    json_request_end(&request);
    return REPLIED;
}

void json_request_use(JsonRequest *request, JsonDocument *document) {
    request->document = document;
    request->budget =
        json_request_is_limited(request) ? json_budget(document->root) : JSON_NO_LIMITS;
}

bool json_request_key(JsonRequest *request, size_t index) {
    Key *key = request->key = arg_key(request->call, index);
    request->document = nullptr;
    if (!key_exists(key)) return true;
    if (key->value.type != TYPE_JSON)
        return json_refuse(request, "Existing key has wrong Redis type");
    void *document;
    if (!key_object(request->call, key, TYPE_JSON, &document)) return false;
    json_request_use(request, document);
    return true;
}

bool json_request_path(JsonRequest *request, Slice text) {
    JsonPath *path = &request->path;
    json_path_free(path);
    if (json_path_compile(path, text)) return true;
    json_reply_take_back(request);
    return refusef(request->call, "Error occurred at position %zu, Error at position %zu: %s",
                   path->error_at + 1, path->error_at + 1, path->error);
}

bool json_request_match(JsonRequest *request) {
    request->matches.count = 0;
    if (!request->document) return true;
    if (!request->path.is_static && json_request_is_heavy(request, request->document->root))
        return false;
    return json_query(&request->path, request->document->root, &request->budget,
                      &request->matches) ||
           json_refuse(request, ERR_JSON_TOO_MUCH_WORK);
}

bool json_request_find(JsonRequest *request, size_t path_index) {
    const Call *call = request->call;
    Slice path = path_index < call->arg_count ? arg(call, path_index) : SLICE(".");
    return json_request_key(request, 1) && json_request_path(request, path) &&
           json_request_match(request);
}

bool json_request_find_last(JsonRequest *request, size_t path_index) {
    if (request->call->arg_count > path_index + 1) return reply_wrong_arity(request->call), false;
    return json_request_find(request, path_index);
}

bool json_request_value(JsonRequest *request, size_t index, const char *error_prefix) {
    JsonParsed parsed;
    if (json_parse(arg(request->call, index), &request->values, &parsed)) {
        request->value_count++;
        request->value_height = MAX(request->value_height, parsed.height);
        return true;
    }
    if (parsed.height > JSON_DEPTH_MAX) return json_refuse(request, ERR_JSON_TOO_DEEP);
    return refusef(request->call, "%s%s at line %zu column %zu", error_prefix, parsed.error,
                   parsed.line, parsed.column);
}

bool json_request_integer(JsonRequest *request, size_t index, int64_t *value) {
    return slice_to_int64(arg(request->call, index), value) ||
           json_refuse(request, "Couldn't parse as integer");
}

bool json_request_format(JsonRequest *request, size_t index, const char *text_name) {
    Call *call = request->call;
    if (!call->out.resp3)
        return json_refuse(request, "ERR FORMAT argument is not supported on RESP2");
    if (arg_is(call, index, text_name)) request->format = FORMAT_TEXT;
    else if (arg_is(call, index, "EXPAND1")) request->format = FORMAT_EXPAND1;
    else if (arg_is(call, index, "EXPAND")) request->format = FORMAT_EXPAND;
    else return json_refuse(request, "ERR wrong reply format");
    return true;
}

bool json_request_has_room(JsonRequest *request, size_t levels) {
    VECTOR_EACH (&request->matches, match)
        if (match->place.depth + levels + request->value_height > JSON_DEPTH_MAX)
            return json_refuse(request, ERR_JSON_TOO_DEEP);
    if (request->matches.count < 2 || !json_request_is_limited(request)) return true;
    size_t size = 0;
    JSON_EACH (&request->values, value) size += json_memory(value);
    return size <= COPIES_SIZE_MAX / request->matches.count ||
           json_refuse(request, "ERR copying the value to every match would add more than 256 MiB");
}

void json_request_changed(JsonRequest *request) {
    key_changed(request->call, request->key, NOTIFY_MODULE, request->call->command->name);
}

void json_request_edit(JsonRequest *request, JsonChange *change, const void *context) {
    if (request->matches.count == 0) return;
    json_edit(request->document, &request->matches, change, context);
    json_request_changed(request);
}

void json_request_keep(JsonRequest *request, bool (*test)(const Json *value, const void *context),
                       const void *context) {
    size_t count = 0;
    VECTOR_EACH (&request->matches, match)
        if (test(match->value, context)) request->matches.items[count++] = *match;
    request->matches.count = count;
}

static bool reply_each(JsonRequest *request, const JsonAction *action) {
    reply_array(request->call, request->matches.count);
    VECTOR_EACH (&request->matches, match) {
        if (json_kind(match->value) != action->kind) reply_null(request->call);
        else if (!action->reply(request, match->value) || !json_reply_is_within_limit(request))
            return false;
    }
    return true;
}

Replied json_request_read(JsonRequest *request, const JsonAction *action) {
    if (!request->document)
        return request->path.is_legacy ? reply_null(request->call)
                                       : json_reply_error(request, ERR_JSON_NO_KEY);
    if (!request->path.is_legacy) return reply_each(request, action), REPLIED;
    if (request->matches.count == 0) return json_reply_error(request, ERR_JSON_NO_PATH);
    const Json *value = request->matches.items[0].value;
    if (json_kind(value) != action->kind) return json_reply_error(request, action->mismatch);
    return action->reply(request, value), REPLIED;
}

static bool is_of_kind(const Json *value, const void *action) {
    return json_kind(value) == ((const JsonAction *)action)->kind;
}

static bool is_not_empty(const Json *value, const void *) { return json_count(value) > 0; }

static bool reply_last(JsonRequest *request, const JsonAction *action) {
    JsonMatches *matches = &request->matches;
    if (matches->count == 0) return json_refuse(request, action->mismatch);
    return action->reply(request, matches->items[matches->count - 1].value);
}

Replied json_request_write(JsonRequest *request, const JsonAction *action) {
    if (!request->document) return json_reply_error(request, ERR_JSON_NO_KEY);
    if (!request->path.is_legacy && !reply_each(request, action)) return REPLIED;
    json_request_keep(request, is_of_kind, action);
    if (request->path.is_legacy && !reply_last(request, action)) return REPLIED;
    if (action->skips_empty) json_request_keep(request, is_not_empty, nullptr);
    json_matches_sort(&request->matches, false);
    size_t levels = action->kind == JSON_ARRAY ? 1 : 0;
    if (request->value_count && !json_request_has_room(request, levels)) return REPLIED;
    json_request_edit(request, action->change, request);
    return REPLIED;
}
