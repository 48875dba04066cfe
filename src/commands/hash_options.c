#include "commands/hash_options.h"

#include "commands/handler.h"

const char *const deadline_condition_words[] = {
    [IF_NO_DEADLINE] = "NX", [IF_DEADLINE] = "XX", [IF_LATER] = "GT", [IF_EARLIER] = "LT"};

bool args_only_fields(Call *call, Fields *fields) {
    if (!arg_is(call, 2, "FIELDS"))
        return refuse(call,
                      "ERR Mandatory argument FIELDS is missing or not at the right position");
    int64_t count;
    if (!arg_int64_between(call, 3, 1, INT64_MAX, "ERR Number of fields must be a positive integer",
                           &count))
        return false;
    *fields = (Fields){.first = 4, .count = count, .step = 1};
    return fields->count == call->arg_count - fields->first ||
           refuse(call, "ERR The `numfields` parameter must match the number of arguments");
}

static bool arg_field_deadline(Call *call, size_t index, FieldOptions *options) {
    int64_t time, base_ms = deadline_is_relative(options->kind) ? call->now_ms : 0;
    int64_t unit_ms = deadline_unit_ms(options->kind);
    if (!arg_int64(call, index, &time)) return false;
    if (time < 0) return refuse(call, "ERR invalid expire time, must be >= 0");
    if (call->session->flags & SESSION_REPLAY) // It may come from Valkey.
        time = MIN(time, (HASH_LOADED_MAX_MS - base_ms) / unit_ms);
    else if (time > (HASH_DEADLINE_MAX_MS - base_ms) / unit_ms)
        return refusef(call, "ERR invalid expire time in '%.*s' command",
                       SLICE_PRINT(call->command->full_name));
    options->deadline_ms = base_ms + time * unit_ms;
    return true;
}

static bool refuse_unknown(Call *call, size_t at) {
    return refusef(call, "ERR unknown argument: %.*s", SLICE_PRINT(arg(call, at)));
}

static bool require_fields(Call *call, const FieldOptions *options) {
    return options->fields.count || refuse(call, "ERR missing FIELDS argument");
}

// Each function that takes `at` reads the option there and moves past it.
static bool read_fields(Call *call, size_t *at, size_t step, const char *bad_count,
                        Fields *fields) {
    if (fields->count) return refuse(call, "ERR FIELDS keyword specified multiple times");
    if (*at + 1 == call->arg_count) return reply_wrong_arity(call), false;
    int64_t count;
    if (!arg_int64_between(call, *at + 1, 1, INT32_MAX, bad_count, &count)) return false;
    *fields = (Fields){.first = *at + 2, .count = count, .step = step};
    *at = field_index(*fields, fields->count);
    return *at <= call->arg_count || refuse(call, "ERR wrong number of arguments");
}

// ---- HEXPIRE and its kin

static bool read_hexpire_option(Call *call, size_t *at, FieldOptions *options) {
    if (arg_is(call, *at, "FIELDS")) {
        if (!options->fields.count && *at + 2 >= call->arg_count)
            return refuse(call, "ERR FIELDS requires at least numfields and one field argument");
        return read_fields(call, at, 1, "ERR Parameter `numFields` should be greater than 0",
                           &options->fields);
    }
    for (DeadlineCondition condition = IF_NO_DEADLINE; condition <= IF_EARLIER; condition++) {
        if (!arg_is(call, *at, deadline_condition_words[condition])) continue;
        (*at)++;
        options->conditions_clash |=
            options->deadline_condition != IF_ANYTHING && options->deadline_condition != condition;
        options->deadline_condition = condition;
        return true;
    }
    return refuse_unknown(call, *at);
}

bool args_of_hexpire(Call *call, DeadlineKind kind, FieldOptions *options) {
    *options = (FieldOptions){.kind = kind};
    if (!arg_field_deadline(call, 2, options)) return false;
    for (size_t at = 3; at < call->arg_count;)
        if (!read_hexpire_option(call, &at, options)) return false;
    if (!require_fields(call, options)) return false;
    return !options->conditions_clash || refuse(call, "ERR Multiple condition flags specified");
}

// ---- HGETEX and HSETEX

typedef struct Grammar {
    size_t field_step;
    DeadlineKind timeless; // The one option that stands in place of a time.
    const char *timeless_word;
    bool has_field_conditions;
} Grammar;

static bool read_option(Call *call, size_t *at, const Grammar *grammar, FieldOptions *options) {
    if (arg_is(call, *at, "FIELDS"))
        return read_fields(call, at, grammar->field_step, "ERR invalid number of fields",
                           &options->fields);
    Slice word = arg(call, (*at)++);
    if (grammar->has_field_conditions && (slice_is(word, "FNX") || slice_is(word, "FXX"))) {
        if (options->field_condition != ANY_FIELDS)
            return refuse(call, "ERR Only one of FXX or FNX arguments can be specified");
        options->field_condition = slice_is(word, "FNX") ? ONLY_NEW_FIELDS : ONLY_OLD_FIELDS;
        return true;
    }
    DeadlineKind kind = deadline_kind_named(word);
    if (!deadline_has_time(kind) && kind != grammar->timeless) return refuse_unknown(call, *at - 1);
    if (options->kind != DEADLINE_NONE)
        return refusef(call, "ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified",
                       grammar->timeless_word);
    options->kind = kind;
    if (kind == grammar->timeless) return true;
    if (*at == call->arg_count) return refuse(call, "ERR missing expire time");
    return arg_field_deadline(call, (*at)++, options);
}

static bool read_options(Call *call, const Grammar *grammar, FieldOptions *options) {
    *options = (FieldOptions){.deadline_ms = NEVER};
    for (size_t at = 2; at < call->arg_count;)
        if (!read_option(call, &at, grammar, options)) return false;
    return require_fields(call, options);
}

bool args_of_hgetex(Call *call, FieldOptions *options) {
    return read_options(call, &(Grammar){1, DEADLINE_PERSIST, "PERSIST", false}, options);
}

bool args_of_hsetex(Call *call, FieldOptions *options) {
    return read_options(call, &(Grammar){2, DEADLINE_KEEPTTL, "KEEPTTL", true}, options);
}
