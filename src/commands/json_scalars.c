// The JSON commands for numbers, booleans and strings.
#include <math.h>
#include <stdckdint.h>

#include "commands/json_request.h"

#define COMMAND_GROUP "json"

typedef struct Arithmetic {
    enum { ADD, MULTIPLY, RAISE } operation;
    JsonNumber operand;
} Arithmetic;

static bool raise_integer(int64_t base, int64_t exponent, int64_t *power) {
    if (exponent < 0) return false;
    for (*power = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2 && ckd_mul(power, *power, base)) return false;
        if (exponent > 1 && ckd_mul(&base, base, base)) return false;
    }
    return true;
}

// Returns an error, or null.
static const char *compute(const Arithmetic *arithmetic, JsonNumber number, JsonNumber *result) {
    int64_t a, b, integer = 0;
    if (json_number_int64(number, &a) && json_number_int64(arithmetic->operand, &b)) {
        bool fits = arithmetic->operation == ADD        ? !ckd_add(&integer, a, b)
                    : arithmetic->operation == MULTIPLY ? !ckd_mul(&integer, a, b)
                                                        : raise_integer(a, b, &integer);
        *result = json_integer(integer);
        return fits ? nullptr : "ERR numeric overflow";
    }
    double x = json_number_double(number), y = json_number_double(arithmetic->operand);
    double real = arithmetic->operation == ADD        ? x + y
                  : arithmetic->operation == MULTIPLY ? x * y
                                                      : pow(x, y);
    return json_real(real, JSON_FP64, result) ? nullptr : "ERR result is not a number";
}

static void put_computed(const Json *value, const void *arithmetic, Buffer *out) {
    JsonNumber result = {};
    const char *error = compute(arithmetic, json_number(value), &result);
    ASSERT(!error);
    json_put_number(out, result);
}

// Puts the result for each match in `values`, which is null where the match is no number.
static bool compute_all(JsonRequest *request, const Arithmetic *arithmetic) {
    request->values.size = 0;
    VECTOR_EACH (&request->matches, match) {
        JsonNumber result;
        if (json_kind(match->value) != JSON_NUMBER) {
            json_put_null(&request->values);
            continue;
        }
        const char *error = compute(arithmetic, json_number(match->value), &result);
        if (error) return json_refuse(request, error);
        json_put_number(&request->values, result);
    }
    return true;
}

static bool reply_results(JsonRequest *request) {
    if (request->call->out.resp3) {
        request->format = FORMAT_EXPAND;
        reply_array(request->call, request->matches.count);
        JSON_EACH (&request->values, result)
            if (!json_reply_value(request, result)) return false;
        return true;
    }
    if (request->path.is_legacy) {
        const Json *last = nullptr;
        JSON_EACH (&request->values, result)
            if (json_kind(result) == JSON_NUMBER) last = result;
        return last ? json_reply_value(request, last)
                    : json_refuse(request, ERR_JSON_NO_PATH_OR("does not contains a number"));
    }
    JsonPrinter printer = json_reply_printer(request);
    json_print_open(&printer, '[');
    JSON_EACH (&request->values, result) {
        json_print_item(&printer);
        json_print(&printer, result);
    }
    json_print_close(&printer, ']');
    return json_reply_printed(request, &printer);
}

static bool is_number(const Json *value, const void *) { return json_kind(value) == JSON_NUMBER; }

static Replied calculate(JsonRequest *request, Arithmetic arithmetic) {
    if (!json_request_find(request, 2)) return REPLIED;
    if (!request->document) return json_reply_error(request, ERR_JSON_NO_KEY);
    if (!json_request_value(request, 3, "ERR ")) return REPLIED;
    const Json *operand = json_request_first_value(request);
    if (json_kind(operand) != JSON_NUMBER) return json_reply_error(request, "bad input number");
    arithmetic.operand = json_number(operand);
    if (!compute_all(request, &arithmetic) || !reply_results(request)) return REPLIED;
    json_request_keep(request, is_number, nullptr);
    json_matches_sort(&request->matches, false);
    json_request_edit(request, put_computed, &arithmetic);
    return REPLIED;
}

JSON_COMMAND(json_numincrby, .name = "json.numincrby", .arity = 4, JSON_WRITES(0), .since = "8.0.0",
             .syntax = "key path number", .summary = "Adds to the numbers at a path.");

static Replied run_json_numincrby(JsonRequest *request) {
    return calculate(request, (Arithmetic){.operation = ADD});
}

JSON_COMMAND(json_nummultby, .name = "json.nummultby", .arity = 4, JSON_WRITES(0), .since = "8.0.0",
             .syntax = "key path number", .summary = "Multiplies the numbers at a path.");

static Replied run_json_nummultby(JsonRequest *request) {
    return calculate(request, (Arithmetic){.operation = MULTIPLY});
}

JSON_COMMAND(json_numpowby, .name = "json.numpowby", .arity = 4, JSON_WRITES(0), .since = "8.0.0",
             .syntax = "key path number", .summary = "Raises the numbers at a path to a power.");

static Replied run_json_numpowby(JsonRequest *request) {
    return calculate(request, (Arithmetic){.operation = RAISE});
}

static bool reply_toggled(JsonRequest *request, const Json *value) {
    if (!request->path.is_legacy) reply_int(request->call, !json_bool(value));
    else if (json_bool(value)) reply_text(request->call, "false");
    else reply_text(request->call, "true");
    return true;
}

static void toggle(const Json *value, const void *, Buffer *out) {
    json_put_bool(out, !json_bool(value));
}

JSON_COMMAND(json_toggle, .name = "json.toggle", .arity = 3, JSON_WRITES(0), .since = "8.0.0",
             .syntax = "key path", .summary = "Inverts the booleans at a path.");

static Replied run_json_toggle(JsonRequest *request) {
    static const JsonAction action = {.kind = JSON_BOOL,
                                      .mismatch = ERR_JSON_NO_PATH_OR("not a bool"),
                                      .reply = reply_toggled,
                                      .change = toggle};
    return json_request_find(request, 2) ? json_request_write(request, &action) : REPLIED;
}

static Slice suffix_of(const JsonRequest *request) {
    return request->value_count ? json_string(json_request_first_value(request)) : SLICE("");
}

// With the suffix, if there is one.
static bool reply_string_size(JsonRequest *request, const Json *value) {
    return reply_int(request->call, (int64_t)(json_string(value).size + suffix_of(request).size)),
           true;
}

static void append_suffix(const Json *value, const void *request, Buffer *out) {
    json_put_joined(out, value, suffix_of(request));
}

JSON_COMMAND(json_strappend, .name = "json.strappend", .arity = -3, JSON_WRITES(CMD_DENYOOM),
             .since = "8.0.0", .syntax = "key [path] value",
             .summary = "Appends a JSON string to the strings at a path.");

static Replied run_json_strappend(JsonRequest *request) {
    static const JsonAction action = {.kind = JSON_STRING,
                                      .mismatch = ERR_JSON_NO_PATH_OR("not a string"),
                                      .reply = reply_string_size,
                                      .change = append_suffix};
    size_t count = request->call->arg_count;
    if (count > 4) return reply_wrong_arity(request->call);
    if (!json_request_find(request, count == 4 ? 2 : count)) return REPLIED;
    if (!request->document) return json_reply_error(request, ERR_JSON_NO_KEY);
    if (!json_request_value(request, count - 1, "ERR ")) return REPLIED;
    if (json_kind(json_request_first_value(request)) != JSON_STRING)
        return json_reply_error(request, ERR_JSON_EXPECTED("string"));
    return json_request_write(request, &action);
}

JSON_COMMAND(json_strlen, .name = "json.strlen", .arity = -2, JSON_READS, .since = "8.0.0",
             .syntax = "key [path]",
             .summary = "Gives the lengths in bytes of the strings at a path.");

static Replied run_json_strlen(JsonRequest *request) {
    static const JsonAction action = {
        .kind = JSON_STRING, .mismatch = ERR_JSON_EXPECTED("string"), .reply = reply_string_size};
    return json_request_find_last(request, 2) ? json_request_read(request, &action) : REPLIED;
}
