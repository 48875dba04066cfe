// Strings.
#include "commands/handler.h"

#define COMMAND_GROUP "string"

COMMAND(get, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "1.0.0", .syntax = "key",
        .summary = "Gives the value of a string.");

static Replied cmd_get(Call *call) {
    Key *key = arg_key(call, 1);
    Slice bytes;
    if (!key_string(call, key, &bytes)) return REPLIED;
    return key_exists(key) ? reply_bulk(call, bytes) : reply_null(call);
}

COMMAND(set, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_MODIFIES | KEY_VARIABLE_FLAGS)}, .since = "1.0.0",
        .syntax = "key value", .summary = "Stores a string, whatever the key held before.");

static Replied cmd_set(Call *call) {
    if (call->arg_count > 3) return reply_error(call, ERR_SYNTAX);
    Key *key = arg_key(call, 1);
    key_overwrite(call, key, value_string(arg(call, 2)));
    key_changed(call, key, NOTIFY_STRING, "set");
    return reply_ok(call);
}

COMMAND(incr, .arity = 2, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "1.0.0", .syntax = "key",
        .summary = "Adds one to an integer; a missing key is 0.");

static Replied cmd_incr(Call *call) {
    Key *key = arg_key(call, 1);
    int64_t value = 0;
    Slice bytes;
    if (key->value.form == VALUE_INTEGER) value = key->value.integer;
    else if (!key_string(call, key, &bytes)) return REPLIED;
    else if (key_exists(key) && !slice_to_int64(bytes, &value))
        return reply_error(call, ERR_NOT_INTEGER);
    if (!add_int64(&value, 1)) return reply_error(call, ERR_OVERFLOW);

    key_update(call, key, value_integer(value));
    key_changed(call, key, NOTIFY_STRING, "incrby");
    return reply_int(call, value);
}
