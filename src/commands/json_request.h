// What the JSON commands share: a key's document, a path, its matches, and the limits on them.
// A helper that returns false has already sent the error.
#pragma once
#include "commands/handler.h"
#include "types/json_edit.h"
#include "types/json_print.h"

// Where one of RedisJSON's errors has no code, it has none here.
#define ERR_JSON_NO_KEY "ERR could not perform this operation on a key that doesn't exist"
#define ERR_JSON_NO_PATH "ERR Path does not exist"
#define ERR_JSON_NO_PATH_OR(what) ERR_JSON_NO_PATH " or " what
#define ERR_JSON_EXPECTED(what) "WRONGTYPE wrong type of path value - expected " what
#define ERR_JSON_TOO_DEEP "ERR recursion limit exceeded"
#define ERR_JSON_TOO_MUCH_WORK "ERR the path takes more work than the limit for this document"
#define ERR_JSON_REPLY_TOO_LARGE "ERR the reply is larger than the limit for this document"

#define JSON_READS                                                                       \
    .flags = CMD_READONLY | CMD_MODULE, .acl = ACL_JSON, .keys = {KEY_AT(1, KEY_READS)}, \
    .may_be_heavy = true
#define JSON_WRITES(more) \
    .flags = CMD_WRITE | CMD_MODULE | (more), .acl = ACL_JSON, .keys = {KEY_AT(1, KEY_MODIFIES)}

// How values are replied: as JSON text; natively where they are numbers, booleans or null; natively
// throughout; or in JSON.RESP's form.
typedef enum { FORMAT_TEXT, FORMAT_EXPAND1, FORMAT_EXPAND, FORMAT_RESP } JsonFormat;

typedef struct JsonRequest {
    Call *call;
    size_t reply_start;
    Key *key;
    JsonDocument *document; // Null if the key is missing.
    JsonBudget budget;
    JsonPath path;
    JsonMatches matches;

    // From the other arguments.
    Buffer values; // Back to back.
    size_t value_count, value_height;
    int64_t start, stop;
    JsonFormat format;
} JsonRequest;

// A document's size, and so each limit, depends a little on its history. What has run once must run
// again from the journal.
static inline bool json_request_is_limited(const JsonRequest *request) {
    return !(request->call->session->flags & SESSION_REPLAY);
}

typedef Replied JsonHandler(JsonRequest *request);

void json_request_start(JsonRequest *request, Call *call);
void json_request_end(JsonRequest *request);
Replied json_request_run(Call *call, JsonHandler *handler); // Between those two.

// The last of these is the first three in a row. A path beyond the arguments is the legacy root,
// and a missing key has no matches.
[[nodiscard]] bool json_request_key(JsonRequest *request, size_t index);
[[nodiscard]] bool json_request_path(JsonRequest *request, Slice text);
[[nodiscard]] bool json_request_match(JsonRequest *request);
[[nodiscard]] bool json_request_find(JsonRequest *request, size_t path_index);

// The same for a command in which nothing may follow the path.
[[nodiscard]] bool json_request_find_last(JsonRequest *request, size_t path_index);

// As call_is_heavy, for going through all of a value.
[[nodiscard]] static inline bool json_request_is_heavy(JsonRequest *request, const Json *value) {
    constexpr int BYTES_PER_ELEMENT = 16;
    return call_is_heavy(request->call, json_memory(value) / BYTES_PER_ELEMENT);
}

void json_request_use(JsonRequest *request, JsonDocument *document); // With a fresh budget.

// Adds an argument to `values`. Some commands have "ERR " before the parser's error, and some not.
[[nodiscard]] bool json_request_value(JsonRequest *request, size_t index, const char *error_prefix);
[[nodiscard]] bool json_request_integer(JsonRequest *request, size_t index, int64_t *value);
[[nodiscard]] bool json_request_format(JsonRequest *request, size_t index, const char *text_name);

static inline const Json *json_request_first_value(const JsonRequest *request) {
    return json_in(&request->values, 0);
}

// Whether the values may be put `levels` below each match: not too deep, nor too many copies.
[[nodiscard]] bool json_request_has_room(JsonRequest *request, size_t levels);

// Applies the change to the sorted matches, if there are any, and reports the key as changed.
void json_request_edit(JsonRequest *request, JsonChange *change, const void *context);
void json_request_changed(JsonRequest *request);

// Replies, in json_reply.c. An error takes back whatever the request has replied so far.
void json_reply_take_back(JsonRequest *request);
Replied json_reply_error(JsonRequest *request, const char *error);
static inline bool json_refuse(JsonRequest *request, const char *error) {
    return json_reply_error(request, error), false;
}

[[nodiscard]] bool json_reply_is_within_limit(JsonRequest *request);
bool json_reply_value(JsonRequest *request, const Json *value); // In `format`.

// A printer to the executor's scratch, and its text as a reply.
JsonPrinter json_reply_printer(JsonRequest *request);
bool json_reply_printed(JsonRequest *request, JsonPrinter *printer);

// Most commands do one thing to each match of one kind. A "$" path is answered with an item for
// each match, null if it is of another kind; a legacy path with one item.
typedef struct JsonAction {
    JsonKind kind;
    const char *mismatch; // The error for a legacy path without a match of that kind.
    bool (*reply)(JsonRequest *request, const Json *value); // From the value before any change.

    // For a write. The context of `change` is the request.
    JsonChange *change;
    bool skips_empty; // An empty container needs no change.
} JsonAction;

// A legacy path reads its first match, and reports the last that it changes.
Replied json_request_read(JsonRequest *request, const JsonAction *action);
Replied json_request_write(JsonRequest *request, const JsonAction *action);

// Drops the matches that fail the test.
void json_request_keep(JsonRequest *request, bool (*test)(const Json *value, const void *context),
                       const void *context);

// Declares the COMMAND whose handler is `static Replied run_ID(JsonRequest *request)`.
#define JSON_COMMAND(id, ...)                                                        \
    COMMAND(id, __VA_ARGS__);                                                        \
    static JsonHandler run_##id;                                                     \
    static Replied cmd_##id(Call *call) { return json_request_run(call, run_##id); } \
    static JsonHandler run_##id
