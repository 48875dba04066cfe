// The JSON commands that read values of any kind.
#include "commands/json_request.h"
#include "types/json_wide.h"

#define COMMAND_GROUP "json"

typedef struct GetOptions {
    JsonLayout layout;
    VECTOR(Slice) paths;
} GetOptions;

// False if a legacy path has no match.
static bool print_matches(JsonRequest *request, JsonPrinter *printer, bool is_legacy) {
    JsonMatches *matches = &request->matches;
    if (is_legacy) return matches->count && (json_print(printer, matches->items[0].value), true);
    json_print_open(printer, '[');
    VECTOR_EACH (matches, match) {
        json_print_item(printer);
        json_print(printer, match->value);
    }
    json_print_close(printer, ']');
    return true;
}

static bool reply_matches(JsonRequest *request) {
    reply_array(request->call, request->matches.count);
    VECTOR_EACH (&request->matches, match)
        if (!json_reply_value(request, match->value)) return false;
    return true;
}

// Any other path has been counted as going through the whole document.
static bool matches_are_heavy(JsonRequest *request) {
    return request->path.is_static && request->matches.count > 0 &&
           json_request_is_heavy(request, request->matches.items[0].value);
}

static bool match_path(JsonRequest *request, Slice path) {
    return json_request_path(request, path) && json_request_match(request) &&
           !matches_are_heavy(request);
}

static bool print_path(JsonRequest *request, JsonPrinter *printer, Slice path, bool is_legacy) {
    if (!match_path(request, path)) return false;
    return print_matches(request, printer, is_legacy) || json_refuse(request, ERR_JSON_NO_PATH);
}

// An object with a member for each distinct path. One "$" path makes them all answer as such.
static bool print_paths(JsonRequest *request, JsonPrinter *printer, GetOptions *options) {
    JsonWide *distinct = json_wide_new(JSON_OBJECT);
    json_put_null(&request->values);
    bool is_legacy = true, is_printed = true;
    VECTOR_EACH (&options->paths, path) {
        json_wide_put(distinct, *path, json_request_first_value(request));
        is_legacy &= json_path_is_legacy(*path);
    }
    json_print_open(printer, '{');
    for (JsonWalk at = json_wide_walk(distinct); is_printed && json_next(&at);) {
        json_print_name(printer, at.name);
        is_printed = print_path(request, printer, at.name, is_legacy);
    }
    json_print_close(printer, '}');
    json_wide_free(distinct);
    return is_printed;
}

static bool read_get_options(JsonRequest *request, GetOptions *options) {
    Call *call = request->call;
    for (size_t i = 2; i < call->arg_count; i++) {
        Slice *setting = arg_is(call, i, "INDENT")    ? &options->layout.indent
                         : arg_is(call, i, "NEWLINE") ? &options->layout.newline
                         : arg_is(call, i, "SPACE")   ? &options->layout.space
                                                      : nullptr;
        if (setting || arg_is(call, i, "FORMAT")) {
            if (++i == call->arg_count) return reply_wrong_arity(call), false;
            if (setting) *setting = arg(call, i);
            else if (!json_request_format(request, i, "STRING")) return false;
        } else if (!arg_is(call, i, "NOESCAPE")) {
            vector_push(&options->paths, arg(call, i));
        }
    }
    if (options->paths.count == 0) vector_push(&options->paths, SLICE("."));
    return true;
}

static Replied get(JsonRequest *request, GetOptions *options) {
    if (!read_get_options(request, options) || !json_request_key(request, 1)) return REPLIED;
    if (!request->document) return reply_null(request->call);
    if (request->format != FORMAT_TEXT) {
        reply_array(request->call, options->paths.count);
        VECTOR_EACH (&options->paths, path)
            if (!match_path(request, *path) || !reply_matches(request)) break;
        return REPLIED;
    }
    JsonPrinter printer = json_reply_printer(request);
    printer.layout = options->layout;
    Slice path = options->paths.items[0];
    if (options->paths.count == 1 ? print_path(request, &printer, path, json_path_is_legacy(path))
                                  : print_paths(request, &printer, options))
        json_reply_printed(request, &printer);
    buffer_clear(printer.out);
    return REPLIED;
}

JSON_COMMAND(json_get, .name = "json.get", .arity = -2, JSON_READS, .since = "8.0.0",
             .syntax = "key [INDENT indent] [NEWLINE newline] [SPACE space] "
                       "[FORMAT <STRING|EXPAND1|EXPAND>] [path ...]",
             .summary = "Gives the values at one or more paths as JSON text.");

static Replied run_json_get(JsonRequest *request) {
    GetOptions options = {};
    get(request, &options);
    vector_free(&options.paths);
    return REPLIED;
}

JSON_COMMAND(json_mget, .name = "json.mget", .arity = -3, .flags = CMD_READONLY | CMD_MODULE,
             .acl = ACL_JSON, .keys = {KEYS_RANGE(1, -2, 1, KEY_READS)}, .may_be_heavy = true,
             .since = "8.0.0", .syntax = "key ... path",
             .summary = "Gives the values at one path in several documents.");

static Replied run_json_mget(JsonRequest *request) {
    Call *call = request->call;
    size_t last = call->arg_count - 1;
    if (!json_request_path(request, arg(call, last))) return REPLIED;
    reply_array(call, last - 1);
    for (size_t i = 1; i < last; i++) {
        Key *key = arg_key(call, i);
        if (!key_exists(key) || key->value.type != TYPE_JSON) {
            reply_null(call);
            continue;
        }
        if (!json_request_key(request, i) || !json_request_match(request)) break;
        if (matches_are_heavy(request)) continue;
        JsonPrinter printer = json_reply_printer(request);
        if (!print_matches(request, &printer, request->path.is_legacy)) reply_null(call);
        else if (!json_reply_printed(request, &printer)) break;
    }
    return REPLIED;
}

static const char *type_name(const Json *value) {
    static const char *const names[] = {[JSON_NULL] = "null",     [JSON_BOOL] = "boolean",
                                        [JSON_NUMBER] = "number", [JSON_STRING] = "string",
                                        [JSON_ARRAY] = "array",   [JSON_OBJECT] = "object"};
    JsonKind kind = json_kind(value);
    return kind == JSON_NUMBER && !json_number(value).is_real ? "integer" : names[kind];
}

JSON_COMMAND(json_type, .name = "json.type", .arity = -2, JSON_READS, .since = "8.0.0",
             .syntax = "key [path]", .summary = "Gives the types of the values at a path.");

static Replied run_json_type(JsonRequest *request) {
    Call *call = request->call;
    JsonMatches *matches = &request->matches;
    if (!json_request_find_last(request, 2)) return REPLIED;
    if (call->out.resp3) reply_array(call, 1);
    if (!request->document) return reply_null(call);
    if (request->path.is_legacy)
        return matches->count ? reply_text(call, type_name(matches->items[0].value))
                              : reply_null(call);
    reply_array(call, matches->count);
    VECTOR_EACH (matches, match) reply_text(call, type_name(match->value));
    return REPLIED;
}

JSON_COMMAND(json_resp, .name = "json.resp", .arity = -2, JSON_READS, .since = "8.0.0",
             .syntax = "key [path]", .replaced_by = "JSON.GET",
             .summary = "Gives the values at a path as nested replies.");

static Replied run_json_resp(JsonRequest *request) {
    if (!json_request_find_last(request, 2)) return REPLIED;
    if (!request->document) return reply_null(request->call);
    if (matches_are_heavy(request)) return REPLIED;
    request->format = FORMAT_RESP;
    if (!request->path.is_legacy) return reply_matches(request), REPLIED;
    if (request->matches.count == 0) return reply_error(request->call, ERR_JSON_NO_PATH);
    return json_reply_value(request, request->matches.items[0].value), REPLIED;
}

static Replied debug_memory(JsonRequest *request) {
    Call *call = request->call;
    JsonMatches *matches = &request->matches;
    if (call->arg_count != 3 && call->arg_count != 4) return reply_wrong_arity(call);
    if (!json_request_key(request, 2)) return REPLIED;
    if (!match_path(request, call->arg_count == 4 ? arg(call, 3) : SLICE("."))) return REPLIED;
    if (request->path.is_legacy) {
        if (matches->count) return reply_int(call, (int64_t)json_memory(matches->items[0].value));
        return request->document ? reply_error(call, ERR_JSON_NO_PATH) : reply_int(call, 0);
    }
    reply_array(call, matches->count);
    VECTOR_EACH (matches, match) reply_int(call, (int64_t)json_memory(match->value));
    return REPLIED;
}

JSON_COMMAND(json_debug, .name = "json.debug", .arity = -2, .flags = CMD_READONLY | CMD_MODULE,
             .acl = ACL_JSON, .keys = {KEY_AT(2, KEY_READS)}, .since = "8.0.0",
             .syntax = "<MEMORY key [path]|HELP>",
             .summary = "Gives the bytes that the values at a path take.");

static Replied run_json_debug(JsonRequest *request) {
    Call *call = request->call;
    if (arg_is(call, 1, "MEMORY")) return debug_memory(request);
    if (!arg_is(call, 1, "HELP"))
        return reply_error(call, "ERR unknown subcommand - try `JSON.DEBUG HELP`");
    reply_array(call, 2);
    reply_text(call, "MEMORY <key> [path] - gives the bytes that the values take");
    return reply_text(call, "HELP                - gives this list");
}
