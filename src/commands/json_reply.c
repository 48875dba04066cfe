// JSON values as replies.
#include "commands/json_request.h"

// A path may match a value many times, and an indent may be long. A reply may be this much larger
// than the document's own text, in which an escape takes six bytes for one.
constexpr int REPLY_EXTRA_MAX = 256 << 20;
constexpr int REPLY_PER_STORED_BYTE = 8;

static size_t reply_size_max(const JsonRequest *request) {
    if (!json_request_is_limited(request)) return SIZE_MAX;
    return REPLY_EXTRA_MAX + REPLY_PER_STORED_BYTE * json_memory(request->document->root);
}

void json_reply_take_back(JsonRequest *request) {
    request->call->out.buffer->size = request->reply_start;
}

Replied json_reply_error(JsonRequest *request, const char *error) {
    json_reply_take_back(request);
    return reply_error(request->call, error);
}

bool json_reply_is_within_limit(JsonRequest *request) {
    size_t size = reply_mark(request->call) - request->reply_start;
    return size <= reply_size_max(request) || json_refuse(request, ERR_JSON_REPLY_TOO_LARGE);
}

JsonPrinter json_reply_printer(JsonRequest *request) {
    Buffer *scratch = &request->call->executor->scratch;
    scratch->size = 0;
    return (JsonPrinter){.out = scratch, .size_max = reply_size_max(request)};
}

bool json_reply_printed(JsonRequest *request, JsonPrinter *printer) {
    bool is_whole = !json_print_overflowed(printer);
    if (is_whole) reply_bulk(request->call, buffer_slice(printer->out));
    buffer_clear(printer->out);
    return is_whole || json_refuse(request, ERR_JSON_REPLY_TOO_LARGE);
}

static Replied reply_number(Call *call, JsonNumber number) {
    int64_t integer;
    if (json_number_int64(number, &integer)) return reply_int(call, integer);
    return reply_double(call, json_number_double(number));
}

static Replied reply_native(Call *call, const Json *value, JsonFormat format);

static Replied reply_container(Call *call, const Json *container, JsonFormat format) {
    JsonWalk at = json_walk(container);
    size_t count = json_count(container);
    if (format == FORMAT_RESP) {
        reply_array(call, 1 + (at.named ? 2 * count : count));
        reply_status(call, at.named ? "{" : "[");
    } else {
        (at.named ? reply_map : reply_array)(call, count);
    }
    while (json_next(&at)) {
        if (at.named) reply_bulk(call, at.name);
        reply_native(call, at.value, format);
    }
    return REPLIED;
}

static Replied reply_native(Call *call, const Json *value, JsonFormat format) {
    switch (json_kind(value)) {
    case JSON_NULL: return reply_null(call);
    case JSON_BOOL:
        if (format == FORMAT_RESP) return reply_status(call, json_bool(value) ? "true" : "false");
        return reply_bool(call, json_bool(value));
    case JSON_NUMBER: return reply_number(call, json_number(value));
    case JSON_STRING: return reply_bulk(call, json_string(value));
    default: return reply_container(call, value, format);
    }
}

bool json_reply_value(JsonRequest *request, const Json *value) {
    JsonFormat format = request->format;
    if (format == FORMAT_TEXT || (format == FORMAT_EXPAND1 && json_kind(value) >= JSON_STRING)) {
        JsonPrinter printer = json_reply_printer(request);
        json_print(&printer, value);
        if (!json_reply_printed(request, &printer)) return false;
    } else {
        reply_native(request->call, value, format);
    }
    return json_reply_is_within_limit(request);
}
