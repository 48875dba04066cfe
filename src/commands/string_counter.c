// Strings as counters.
#include <float.h>

#include "base/decimal.h"
#include "commands/deadline.h"
#include "commands/handler.h"
#include "commands/string.h"

#define COMMAND_GROUP "string"

#define COUNTER_ROW                                                 \
    .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_STRING, \
    .keys = {KEY_AT(1, KEY_MODIFIES)}

// For both of these a missing key is 0.
static bool key_integer(Call *call, Key *key, int64_t *value) {
    if (LIKELY(key->value.form == VALUE_INTEGER)) {
        *value = key->value.integer;
        return true;
    }
    Slice bytes;
    *value = 0;
    if (!key_string(call, key, &bytes)) return false;
    return !key_exists(key) || slice_to_int64(bytes, value) || refuse(call, ERR_NOT_INTEGER);
}

static bool key_decimal(Call *call, Key *key, Decimal *value) {
    Slice bytes;
    *value = (Decimal){};
    if (!key_string(call, key, &bytes)) return false;
    return !key_exists(key) || slice_to_decimal(bytes, value) || refuse(call, ERR_NOT_FLOAT);
}

static Replied increment(Call *call, int64_t delta) {
    Key *key = arg_key(call, 1);
    int64_t value;
    if (!key_integer(call, key, &value)) return REPLIED;
    if (!add_int64(&value, delta)) return reply_error(call, ERR_OVERFLOW);

    key_update(call, key, value_integer(value));
    key_changed(call, key, NOTIFY_STRING, "incrby");
    return reply_int(call, value);
}

COMMAND(incr, .arity = 2, COUNTER_ROW, .since = "1.0.0", .syntax = "key",
        .summary = "Adds one to an integer; a missing key is 0.");

static Replied cmd_incr(Call *call) { return increment(call, 1); }

COMMAND(decr, .arity = 2, COUNTER_ROW, .since = "1.0.0", .syntax = "key",
        .summary = "Takes one from an integer; a missing key is 0.");

static Replied cmd_decr(Call *call) { return increment(call, -1); }

COMMAND(incrby, .arity = 3, COUNTER_ROW, .since = "1.0.0", .syntax = "key increment",
        .summary = "Adds to an integer; a missing key is 0.");

static Replied cmd_incrby(Call *call) {
    int64_t delta;
    return arg_int64(call, 2, &delta) ? increment(call, delta) : REPLIED;
}

COMMAND(decrby, .arity = 3, COUNTER_ROW, .since = "1.0.0", .syntax = "key decrement",
        .summary = "Takes from an integer; a missing key is 0.");

static Replied cmd_decrby(Call *call) {
    int64_t delta;
    if (!arg_int64(call, 2, &delta)) return REPLIED;
    if (delta == INT64_MIN) return reply_error(call, "ERR decrement would overflow");
    return increment(call, -delta);
}

COMMAND(incrbyfloat, .arity = 3, COUNTER_ROW, .since = "2.6.0", .syntax = "key increment",
        .summary = "Adds to a decimal number; a missing key is 0.");

static Replied cmd_incrbyfloat(Call *call) {
    Key *key = arg_key(call, 1);
    Decimal value, delta;
    if (!key_decimal(call, key, &value)) return REPLIED;
    if (!slice_to_decimal(arg(call, 2), &delta)) return reply_error(call, ERR_NOT_FLOAT);
    value = decimal_add(value, delta);
    if (!decimal_is_finite(value))
        return reply_error(call, "ERR increment would produce NaN or Infinity");

    DecimalText room;
    Slice text = slice_from_decimal(&room, value);
    key_update(call, key, value_string(text));
    key_changed(call, key, NOTIFY_STRING, "incrbyfloat");
    string_journal_set(call, key->name, text, NEVER, true);
    return reply_bulk(call, text);
}

// INCREX's arguments. A Decimal holds any 64-bit integer exactly, so it serves both modes.
typedef struct Increx {
    bool is_float, saturate, only_without_deadline;
    Decimal delta, low, high;
    DeadlineOption deadline;
    int64_t deadline_ms;
} Increx;

static bool arg_number(Call *call, size_t index, bool is_float, const char *name, Decimal *number) {
    if (is_float)
        return slice_to_decimal(arg(call, index), number) ||
               refusef(call, "ERR %s is not a valid float", name);
    int64_t integer;
    if (!slice_to_int64(arg(call, index), &integer))
        return refusef(call, "ERR %s is not an integer or out of range", name);
    *number = decimal_from_int64(integer);
    return true;
}

static bool parse_delta(Call *call, size_t index, Increx *increx) {
    increx->is_float = arg_is(call, index - 1, "byfloat");
    if (!arg_number(call, index, increx->is_float, "Increment", &increx->delta)) return false;
    return decimal_is_finite(increx->delta) ||
           refuse(call, "ERR BYFLOAT increment cannot be Infinity");
}

// An index of 0 leaves the limit of the number's type.
static bool parse_bounds(Call *call, size_t low_index, size_t high_index, Increx *increx) {
    bool is_float = increx->is_float;
    Decimal largest = {.inexact = true, .value = LDBL_MAX};
    increx->low = is_float ? decimal_negate(largest) : decimal_from_int64(INT64_MIN);
    increx->high = is_float ? largest : decimal_from_int64(INT64_MAX);
    if (low_index && !arg_number(call, low_index, is_float, "LBOUND", &increx->low)) return false;
    if (high_index && !arg_number(call, high_index, is_float, "UBOUND", &increx->high))
        return false;
    return decimal_compare(increx->low, increx->high) <= 0 ||
           refuse(call, "ERR LBOUND can't be greater than UBOUND");
}

// Unlike SET, it takes no option twice.
static bool parse_increx(Call *call, Increx *increx) {
    size_t delta_index = 0, low_index = 0, high_index = 0;
    *increx = (Increx){.delta = decimal_from_int64(1)};
    for (size_t i = 2; i < call->arg_count; i++) {
        bool has_value = i + 1 < call->arg_count;
        if (has_value && !delta_index && (arg_is(call, i, "byint") || arg_is(call, i, "byfloat"))) {
            delta_index = ++i;
            if (!parse_delta(call, delta_index, increx)) return false;
        } else if (has_value && !low_index && arg_is(call, i, "lbound")) {
            low_index = ++i;
        } else if (has_value && !high_index && arg_is(call, i, "ubound")) {
            high_index = ++i;
        } else if (!increx->saturate && arg_is(call, i, "saturate")) {
            increx->saturate = true;
        } else if (!increx->only_without_deadline && arg_is(call, i, "enx")) {
            increx->only_without_deadline = true;
        } else if (increx->deadline.kind != DEADLINE_NONE ||
                   !deadline_take_option(call, &i, DEADLINE_PERSIST, &increx->deadline)) {
            return refuse(call, ERR_SYNTAX);
        }
        if (increx->only_without_deadline && increx->deadline.kind == DEADLINE_PERSIST)
            return refuse(call, ERR_SYNTAX);
    }
    if (!parse_bounds(call, low_index, high_index, increx)) return false;
    if (increx->only_without_deadline && increx->deadline.kind == DEADLINE_NONE)
        return refuse(call, "ERR ENX flag requires an expiration");
    return arg_deadline(call, increx->deadline, &increx->deadline_ms);
}

static bool key_number(Call *call, Key *key, bool is_float, Decimal *value) {
    int64_t integer;
    if (is_float)
        return key_decimal(call, key, value) &&
               (decimal_is_finite(*value) || refuse(call, "ERR value cannot be Infinity"));
    if (!key_integer(call, key, &integer)) return false;
    *value = decimal_from_int64(integer);
    return true;
}

static Replied reply_numbers(Call *call, bool is_float, Decimal value, Decimal delta) {
    reply_array(call, 2);
    for (size_t i = 0; i < 2; i++) {
        Decimal number = i == 0 ? value : delta;
        DecimalText room;
        int64_t integer;
        if (!is_float && decimal_to_int64(number, &integer)) reply_int(call, integer);
        else resp_double_text(call->out, slice_from_decimal(&room, number));
    }
    return REPLIED;
}

static void store_number(Call *call, Key *key, Decimal value, const Increx *increx) {
    bool keep_deadline = increx->deadline.kind == DEADLINE_NONE ||
                         (increx->only_without_deadline && key->deadline_ms != NEVER);
    int64_t before_ms = key->deadline_ms, after_ms = increx->deadline_ms;
    if (!keep_deadline && call_is_past(call, after_ms)) {
        if (key_exists(key)) key_delete_as_del(call, key);
        return;
    }
    DecimalText room;
    Slice text = slice_from_decimal(&room, value);
    key_update(call, key, value_string(text));
    if (!keep_deadline)
        key_set_deadline(key, after_ms, deadline_is_relative(increx->deadline.kind));
    key_changed(call, key, NOTIFY_STRING, increx->is_float ? "incrbyfloat" : "incrby");
    if (!keep_deadline && (before_ms != NEVER || after_ms != NEVER))
        key_notify(call, key, NOTIFY_GENERIC, after_ms == NEVER ? "persist" : "expire");
    string_journal_set(call, key->name, text, after_ms, keep_deadline);
}

COMMAND(increx, .arity = -2, COUNTER_ROW, .since = "8.8.0",
        .syntax = "key [BYFLOAT float|BYINT integer] [SATURATE] [LBOUND lowerbound] "
                  "[UBOUND upperbound] [" DEADLINE_SYNTAX "|PERSIST] [ENX]",
        .summary = "Adds to a number within bounds, and sets its deadline.");

static Replied cmd_increx(Call *call) {
    Increx increx;
    Decimal before;
    if (!parse_increx(call, &increx)) return REPLIED;
    Key *key = arg_key(call, 1);
    if (!key_number(call, key, increx.is_float, &before)) return REPLIED;

    Decimal after = decimal_add(before, increx.delta);
    bool too_low = decimal_compare(after, increx.low) < 0;
    if (too_low || decimal_compare(after, increx.high) > 0) {
        if (!increx.saturate) return reply_numbers(call, increx.is_float, before, (Decimal){});
        after = too_low ? increx.low : increx.high;
    }
    Decimal applied = decimal_add(after, decimal_negate(before));
    if (increx.is_float && !decimal_is_finite(applied))
        return reply_error(call, "ERR applied increment would be Infinity");
    if (!increx.is_float && !decimal_to_int64(applied, &(int64_t){}))
        return reply_error(call, "ERR applied increment would overflow");

    store_number(call, key, after, &increx);
    return reply_numbers(call, increx.is_float, after, applied);
}
