// Deleting, inspecting, renaming and copying keys of any type.
#include "commands/arrival.h"
#include "commands/handler.h"
#include "commands/memory_limit.h"

#define COMMAND_GROUP "generic"

#define SUMMED_OVER_SHARDS "request_policy:multi_shard response_policy:agg_sum"
#define ERR_SAME_KEY "ERR source and destination objects are the same"

COMMAND(del, .arity = -2, .flags = CMD_WRITE | CMD_LINEAR, .acl = ACL_KEYSPACE,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_RM | KEY_DELETE)}, .tips = SUMMED_OVER_SHARDS,
        .only_replaces = true, .since = "1.0.0", .syntax = "key ...",
        .summary = "Deletes keys, and counts those that existed.");

static Replied cmd_del(Call *call) {
    int64_t deleted = 0;
    for (size_t i = 1; i < call->arg_count; i++) {
        Key *key = arg_key(call, i);
        if (key_exists(key)) {
            key_delete(call, key);
            key_changed(call, key, NOTIFY_GENERIC, "del");
            deleted++;
        }
        keys_close(call);
    }
    return reply_int(call, deleted);
}

COMMAND_ROW(unlink, .run = cmd_del, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_KEYSPACE,
            .keys = {KEYS_RANGE(1, -1, 1, KEY_RM | KEY_DELETE)}, .tips = SUMMED_OVER_SHARDS,
            .only_replaces = true, .since = "4.0.0", .syntax = "key ...",
            .summary = "Deletes keys, as DEL does.");

COMMAND(exists, .arity = -2, .flags = CMD_READONLY | CMD_FAST | CMD_NO_TOUCH, .acl = ACL_KEYSPACE,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_RO)}, .tips = SUMMED_OVER_SHARDS, .since = "1.0.0",
        .syntax = "key ...",
        .summary = "Counts the keys that exist, each as often as it is named.");

static Replied cmd_exists(Call *call) {
    int64_t found = 0;
    for (size_t i = 1; i < call->arg_count; i++) {
        found += key_exists(arg_key(call, i));
        keys_close(call);
    }
    return reply_int(call, found);
}

COMMAND_ROW(touch, .run = cmd_exists, .arity = -2, .flags = CMD_READONLY | CMD_FAST,
            .acl = ACL_KEYSPACE, .keys = {KEYS_RANGE(1, -1, 1, KEY_RO)}, .tips = SUMMED_OVER_SHARDS,
            .since = "3.2.1", .syntax = "key ...",
            .summary = "Marks keys as just used, and counts those that exist.");

COMMAND(type, .arity = 2, .flags = CMD_READONLY | CMD_FAST | CMD_NO_TOUCH, .acl = ACL_KEYSPACE,
        .keys = {KEY_AT(1, KEY_RO)}, .since = "1.0.0", .syntax = "key",
        .summary = "Names the type of a key's value.");

static Replied cmd_type(Call *call) {
    Key *key = arg_key(call, 1);
    return reply_status(call, key_exists(key) ? value_type(key->value)->name : "none");
}

// Gives one key's value and deadline to another.
static void transfer(Call *call, Key *from, const char *from_event, Key *to, const char *to_event) {
    char packed[VALUE_PACKED_MAX];
    int64_t deadline_ms = from->deadline_ms;
    Value value = key_take(call, from);
    if (value.form == VALUE_PACKED) value.data = memcpy(packed, value.data, value.size);
    key_changed(call, from, NOTIFY_GENERIC, nullptr); // This ends the entry that held the bytes.

    Arrival arrival = key_receive(call, to, value, deadline_ms, from->is_relative);
    key_notify(call, from, NOTIFY_GENERIC, from_event);
    arrival_notify(call, arrival, to_event);
}

COMMAND(rename, .arity = 3, .flags = CMD_WRITE, .acl = ACL_KEYSPACE,
        .keys = {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE), KEY_AT(2, KEY_OVERWRITES)},
        .since = "1.0.0", .syntax = "key newkey",
        .summary = "Renames a key, replacing any that has the new name.");

static Replied cmd_rename(Call *call) {
    Key *from = arg_key(call, 1), *to = arg_key(call, 2);
    if (!key_exists(from)) return reply_error(call, ERR_NO_SUCH_KEY);
    if (from != to) transfer(call, from, "rename_from", to, "rename_to");
    return reply_ok(call);
}

COMMAND(renamenx, .arity = 3, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_KEYSPACE,
        .keys = {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE), KEY_AT(2, KEY_OW | KEY_INSERT)},
        .since = "1.0.0", .syntax = "key newkey",
        .summary = "Renames a key, if the new name is free.");

static Replied cmd_renamenx(Call *call) {
    Key *from = arg_key(call, 1), *to = arg_key(call, 2);
    if (!key_exists(from)) return reply_error(call, ERR_NO_SUCH_KEY);
    if (key_exists(to)) return reply_int(call, 0);
    transfer(call, from, "rename_from", to, "rename_to");
    return reply_int(call, 1);
}

COMMAND(move, .arity = 3, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_KEYSPACE,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "1.0.0", .syntax = "key db",
        .summary = "Moves a key to another database, if the name is free there.");

static Replied cmd_move(Call *call) {
    uint32_t db;
    if (!arg_db(call, 2, &db)) return REPLIED;
    Key *from = arg_key(call, 1), *to = key_open(call, db, from->name);
    if (from == to) return reply_error(call, ERR_SAME_KEY);
    if (!key_exists(from) || key_exists(to)) return reply_int(call, 0);
    transfer(call, from, "move_from", to, "move_to");
    return reply_int(call, 1);
}

// Elements are copied in blocks, and so far faster than they are replied or encoded.
// False, with the call moved or refused, if the copy is not to be made here.
static bool may_copy(Call *call, Value value) {
    constexpr int ELEMENTS_PER_WORK = 4;
    if (!value_is_allocated(value)) return true;
    if (call_is_heavy(call, 1 + value_type(value)->count(value) / ELEMENTS_PER_WORK)) return false;
    size_t bytes = value_memory(value); // New pages cost as much again as the copying.
    return !call_is_heavy_with(call, 2 * bytes) && call_may_take(call, bytes);
}

COMMAND(copy, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_KEYSPACE,
        .keys = {KEY_AT(1, KEY_READS), KEY_AT(2, KEY_OVERWRITES)}, .may_be_heavy = true,
        .since = "6.2.0", .syntax = "source destination [DB destination-db] [REPLACE]",
        .summary = "Copies a key, with its deadline.");

static Replied place_copy(Call *call, const Result *copy) {
    const Key *from = key_open(call, call->session->db, arg(call, 1));
    Key *to = key_open(call, copy->db, arg(call, 2));
    if (key_exists(to) && !copy->replaces) { // It was made while a helper was copying.
        store_discard(call->executor->access, to, copy->value);
        return reply_int(call, 0);
    }
    arrival_notify(call, key_receive(call, to, copy->value, from->deadline_ms, from->is_relative),
                   "copy_to");
    return reply_int(call, 1);
}

static Replied cmd_copy(Call *call) {
    uint32_t db = call->session->db;
    bool replace = false;
    for (size_t i = 3; i < call->arg_count; i++) {
        if (arg_is(call, i, "replace")) replace = true;
        else if (!arg_is(call, i, "db") || ++i == call->arg_count)
            return reply_error(call, ERR_SYNTAX);
        else if (!arg_db(call, i, &db)) return REPLIED;
    }
    if (db == call->session->db && slice_equal(arg(call, 1), arg(call, 2)))
        return reply_error(call, ERR_SAME_KEY);

    Key *from = arg_key_to_read(call, 1), *to = key_open(call, db, arg(call, 2));
    if (!key_exists(from) || (key_exists(to) && !replace)) return reply_int(call, 0);
    if (!may_copy(call, from->value)) return REPLIED;
    Value copy = value_type(from->value)->copy(from->value);
    return call_finish(call, place_copy, (Result){.value = copy, .db = db, .replaces = replace});
}

CONTAINER(object, .since = "2.2.3", .summary = "Tells how a key's value is stored.");
HELP_SUBCOMMAND(object, ACL_KEYSPACE);

SUBCOMMAND(object, encoding, .arity = 3, .flags = CMD_READONLY | CMD_NO_TOUCH, .acl = ACL_KEYSPACE,
           .keys = {KEY_AT(2, KEY_RO)}, .tips = "nondeterministic_output", .since = "2.2.3",
           .syntax = "key", .summary = "Names the nearest of Redis's encodings to a value's form.");

static Replied cmd_object_encoding(Call *call) {
    Key *key = arg_key(call, 2);
    if (!key_exists(key)) return reply_null(call);
    return reply_text(call, value_type(key->value)->encoding(key->value));
}

SUBCOMMAND(object, refcount, .arity = 3, .flags = CMD_READONLY | CMD_NO_TOUCH, .acl = ACL_KEYSPACE,
           .keys = {KEY_AT(2, KEY_RO)}, .tips = "nondeterministic_output", .since = "2.2.3",
           .syntax = "key", .summary = "Gives 1 for a key that exists, as values are not shared.");

static Replied cmd_object_refcount(Call *call) {
    return key_exists(arg_key(call, 2)) ? reply_int(call, 1) : reply_null(call);
}
