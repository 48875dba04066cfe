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

static bool arg_field_deadline(Call *call, size_t index, TimeUnit unit, FieldOptions *options) {
    int64_t time, base_ms = unit.is_absolute ? 0 : call->now_ms;
    if (!arg_int64(call, index, &time)) return false;
    if (time < 0) return refuse(call, "ERR invalid expire time, must be >= 0");
    if (time > (HASH_DEADLINE_MAX_MS - base_ms) / unit.ms)
        return refusef(call, "ERR invalid expire time in '%.*s' command",
                       SLICE_PRINT(call->command->full_name));
    options->choice = DEADLINE_GIVEN;
    options->deadline_ms = base_ms + time * unit.ms;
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
    if (*at + 1 == call->arg_count) return refuse(call, bad_count);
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

bool args_of_hexpire(Call *call, TimeUnit unit, FieldOptions *options) {
    *options = (FieldOptions){0};
    if (!arg_field_deadline(call, 2, unit, options)) return false;
    for (size_t at = 3; at < call->arg_count;)
        if (!read_hexpire_option(call, &at, options)) return false;
    if (!require_fields(call, options)) return false;
    return !options->conditions_clash || refuse(call, "ERR Multiple condition flags specified");
}

// ---- HGETEX and HSETEX

typedef struct Grammar {
    size_t field_step;
    const char *other_word; // Stands in place of a time.
    DeadlineChoice other_choice;
    bool has_field_conditions;
} Grammar;

static bool find_unit(Slice word, TimeUnit *unit) {
    if (slice_is(word, "EX")) *unit = SECONDS;
    else if (slice_is(word, "PX")) *unit = MILLISECONDS;
    else if (slice_is(word, "EXAT")) *unit = UNIX_SECONDS;
    else if (slice_is(word, "PXAT")) *unit = UNIX_MILLISECONDS;
    else return false;
    return true;
}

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
    TimeUnit unit;
    bool has_time = find_unit(word, &unit);
    if (!has_time && !slice_is(word, grammar->other_word)) return refuse_unknown(call, *at - 1);
    if (options->choice != DEADLINE_UNSAID)
        return refusef(call, "ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified",
                       grammar->other_word);
    if (!has_time) {
        options->choice = grammar->other_choice;
        return true;
    }
    if (*at == call->arg_count) return refuse(call, "ERR missing expire time");
    return arg_field_deadline(call, (*at)++, unit, options);
}

static bool read_options(Call *call, const Grammar *grammar, FieldOptions *options) {
    *options = (FieldOptions){.deadline_ms = NEVER};
    for (size_t at = 2; at < call->arg_count;)
        if (!read_option(call, &at, grammar, options)) return false;
    return require_fields(call, options);
}

bool args_of_hgetex(Call *call, FieldOptions *options) {
    return read_options(call, &(Grammar){1, "PERSIST", DEADLINE_DROPPED, false}, options);
}

bool args_of_hsetex(Call *call, FieldOptions *options) {
    return read_options(call, &(Grammar){2, "KEEPTTL", DEADLINE_KEPT, true}, options);
}
