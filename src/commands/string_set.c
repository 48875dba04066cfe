// Storing and deleting whole strings, with conditions and deadlines.
#include "commands/deadline.h"
#include "commands/handler.h"
#include "commands/lease.h"
#include "commands/string.h"

#define COMMAND_GROUP "string"

#define COMPARISON_SYNTAX "IFEQ value|IFNE value|IFDEQ digest|IFDNE digest"

// From IF_EQUAL on, they are comparisons with an operand.
typedef enum {
    ALWAYS,
    IF_MISSING,
    IF_PRESENT,
    IF_EQUAL,
    IF_UNEQUAL,
    IF_DIGEST_EQUAL,
    IF_DIGEST_UNEQUAL,
} Condition;

typedef struct SetOptions {
    Condition condition;
    Slice operand;
    bool get;
    size_t token_index;         // The argument after LEASE, or 0.
    bool notifies_expire_first; // As Redis's MSETEX does, unlike its SET.
    DeadlineOption deadline;
    int64_t deadline_ms;
} SetOptions;

static Condition condition_named(Slice word) {
    if (slice_is(word, "nx")) return IF_MISSING;
    if (slice_is(word, "xx")) return IF_PRESENT;
    if (slice_is(word, "ifeq")) return IF_EQUAL;
    if (slice_is(word, "ifne")) return IF_UNEQUAL;
    if (slice_is(word, "ifdeq")) return IF_DIGEST_EQUAL;
    return slice_is(word, "ifdne") ? IF_DIGEST_UNEQUAL : ALWAYS;
}

// GET, LEASE and the comparisons are only for a command with `one_key`.
static bool parse_options(Call *call, size_t first, bool one_key, SetOptions *options) {
    *options = (SetOptions){};
    for (size_t i = first; i < call->arg_count; i++) {
        if (deadline_take_option(call, &i, DEADLINE_KEEPTTL, &options->deadline)) continue;
        if (one_key && arg_is(call, i, "get")) {
            options->get = true;
            continue;
        }
        if (one_key && arg_is(call, i, "lease") && i + 1 < call->arg_count) {
            options->token_index = ++i;
            continue;
        }
        Condition condition = condition_named(arg(call, i));
        bool clashes = options->condition != ALWAYS && options->condition != condition;
        if (condition == ALWAYS || clashes) return refuse(call, ERR_SYNTAX);
        options->condition = condition;
        if (condition < IF_EQUAL) continue;
        if (!one_key || ++i == call->arg_count) return refuse(call, ERR_SYNTAX);
        options->operand = arg(call, i);
    }
    // Its null would not say whether the value was stored.
    if (options->get && options->token_index) return refuse(call, ERR_SYNTAX);
    return arg_deadline(call, options->deadline, &options->deadline_ms);
}

// Finds out whether the condition `holds`. A missing key equals nothing.
static bool test_condition(Call *call, Key *key, Condition condition, Slice operand, bool *holds) {
    if (condition < IF_EQUAL) {
        *holds = condition != (key_exists(key) ? IF_MISSING : IF_PRESENT);
        return true;
    }
    Slice bytes;
    if (!key_string(call, key, &bytes)) return false;
    bool equal = key_exists(key);
    if (equal && condition >= IF_DIGEST_EQUAL) {
        if (operand.size != STRING_DIGEST_SIZE)
            return refuse(call, "ERR must be exactly 16 hexadecimal characters");
        equal = slice_is(operand, string_digest(&(Digits){}, bytes).data);
    } else if (equal) {
        equal = slice_equal(bytes, operand);
    }
    *holds = equal == (condition == IF_EQUAL || condition == IF_DIGEST_EQUAL);
    return true;
}

void string_journal_set(Call *call, Slice name, Slice value, int64_t deadline_ms,
                        bool keep_deadline) {
    Digits digits;
    if (keep_deadline) JOURNAL(call, SLICE("SET"), name, value, SLICE("KEEPTTL"));
    else if (deadline_ms == NEVER) JOURNAL(call, SLICE("SET"), name, value);
    else
        JOURNAL(call, SLICE("SET"), name, value, SLICE("PXAT"),
                slice_from_int64(&digits, deadline_ms));
}

static void store(Call *call, Key *key, Slice value) {
    key_overwrite(call, key, value_string(value));
    key_changed(call, key, NOTIFY_STRING, "set");
}

// Also journals it, without the options that have been decided.
static void store_with_options(Call *call, Key *key, Slice value, const SetOptions *options) {
    if (call_is_past(call, options->deadline_ms)) {
        if (key_exists(key)) key_delete_as_del(call, key);
        return;
    }
    bool keep_deadline = options->deadline.kind == DEADLINE_KEEPTTL;
    int64_t deadline_ms = keep_deadline ? key->deadline_ms : options->deadline_ms;
    bool is_relative =
        keep_deadline ? key->is_relative : deadline_is_relative(options->deadline.kind);
    key_overwrite(call, key, value_string(value));
    if (deadline_ms != NEVER) key_set_deadline(key, deadline_ms, is_relative);

    if (options->deadline_ms == NEVER) {
        key_changed(call, key, NOTIFY_STRING, "set");
    } else if (options->notifies_expire_first) {
        key_changed(call, key, NOTIFY_GENERIC, "expire");
        key_notify(call, key, NOTIFY_STRING, "set");
    } else {
        key_changed(call, key, NOTIFY_STRING, "set");
        key_notify(call, key, NOTIFY_GENERIC, "expire");
    }
    string_journal_set(call, key->name, value, options->deadline_ms, keep_deadline);
}

static Replied set_with_options(Call *call, Slice value, const SetOptions *options) {
    Key *key = options->get ? arg_key_to_read(call, 1) : arg_key(call, 1);
    bool holds;
    if (!test_condition(call, key, options->condition, options->operand, &holds)) return REPLIED;
    if (options->get && !string_reply(call, key)) return REPLIED;
    if (holds) store_with_options(call, key, value, options);
    if (options->get) return REPLIED;
    return holds ? reply_ok(call) : reply_null(call);
}

static uint16_t set_key_flags(const Slice *args, size_t count) {
    uint16_t flags = KEY_OVERWRITES;
    for (size_t i = 3; i < count; i++) {
        if (slice_is(args[i], "get")) return KEY_MODIFIES;
        if (condition_named(args[i]) >= IF_EQUAL) flags = KEY_RW | KEY_UPDATE;
    }
    return flags;
}

COMMAND(set, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_LINEAR, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_MODIFIES | KEY_VARIABLE_FLAGS)}, .key_flags = set_key_flags,
        .only_replaces = true, .since = "1.0.0",
        .syntax = "key value [NX|XX|" COMPARISON_SYNTAX "] [GET] [" DEADLINE_SYNTAX
                  "|KEEPTTL] [LEASE token]",
        .summary = "Stores a string, whatever the key held before.");

static Replied cmd_set(Call *call) {
    if (call->arg_count == 3) {
        store(call, arg_key(call, 1), arg(call, 2));
        return reply_ok(call);
    }
    SetOptions options;
    if (!parse_options(call, 3, true, &options)) return REPLIED;
    // Opening the key ends its lease, which a caller with the wrong token must not do.
    if (options.token_index && !lease_stands(call, arg(call, 1), arg(call, options.token_index)))
        return reply_null(call);
    return set_with_options(call, arg(call, 2), &options);
}

static Replied set_expiring(Call *call, DeadlineKind kind) {
    SetOptions options = {.deadline = {kind, 2}};
    if (!arg_deadline(call, options.deadline, &options.deadline_ms)) return REPLIED;
    return set_with_options(call, arg(call, 3), &options);
}

COMMAND(setex, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_LINEAR, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_OVERWRITES)}, .only_replaces = true, .since = "2.0.0",
        .syntax = "key seconds value", .summary = "Stores a string for some seconds.",
        .replaced_by = "SET with EX");

static Replied cmd_setex(Call *call) { return set_expiring(call, DEADLINE_EX); }

COMMAND(psetex, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_LINEAR, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_OVERWRITES)}, .only_replaces = true, .since = "2.6.0",
        .syntax = "key milliseconds value", .summary = "Stores a string for some milliseconds.",
        .replaced_by = "SET with PX");

static Replied cmd_psetex(Call *call) { return set_expiring(call, DEADLINE_PX); }

COMMAND(getset, .arity = 3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .only_replaces = true, .since = "1.0.0",
        .syntax = "key value", .summary = "Stores a string and gives the one before.",
        .replaced_by = "SET with GET");

static Replied cmd_getset(Call *call) {
    return set_with_options(call, arg(call, 2), &(SetOptions){.get = true, .deadline_ms = NEVER});
}

// In these the arguments from `first` up to `end` are keys and values in turn.

static bool holds_for_all(Call *call, size_t first, size_t end, Condition condition) {
    for (size_t i = first; i < end && condition != ALWAYS; i += 2)
        if (key_exists(arg_key(call, i)) != (condition == IF_PRESENT)) return false;
    return true;
}

static void store_all(Call *call, size_t first, size_t end) {
    for (size_t i = first; i < end; i += 2) {
        store(call, arg_key(call, i), arg(call, i + 1));
        keys_close(call);
    }
}

COMMAND(mset, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_LINEAR, .acl = ACL_STRING,
        .keys = {KEYS_RANGE(1, -1, 2, KEY_OVERWRITES)},
        .tips = "request_policy:multi_shard response_policy:all_succeeded", .only_replaces = true,
        .since = "1.0.1", .syntax = "<key value> ...",
        .summary = "Stores several strings at once.");

static Replied cmd_mset(Call *call) {
    if (call->arg_count % 2 == 0) return reply_wrong_arity(call);
    store_all(call, 1, call->arg_count);
    return reply_ok(call);
}

COMMAND(msetnx, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_LINEAR, .acl = ACL_STRING,
        .keys = {KEYS_RANGE(1, -1, 2, KEY_OW | KEY_INSERT)}, .only_replaces = true,
        .since = "1.0.1", .syntax = "<key value> ...",
        .summary = "Stores several strings, if none of the keys exists.");

static Replied cmd_msetnx(Call *call) {
    if (call->arg_count % 2 == 0) return reply_wrong_arity(call);
    if (!holds_for_all(call, 1, call->arg_count, IF_MISSING)) return reply_int(call, 0);
    store_all(call, 1, call->arg_count);
    return reply_int(call, 1);
}

COMMAND_ROW(setnx, .run = cmd_msetnx, .arity = 3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST,
            .acl = ACL_STRING, .keys = {KEY_AT(1, KEY_OW | KEY_INSERT)}, .only_replaces = true,
            .since = "1.0.0", .syntax = "key value",
            .summary = "Stores a string, if the key is missing.", .replaced_by = "SET with NX");

COMMAND(msetex, .arity = -4, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_STRING,
        .keys = {KEYS_COUNTED(1, 2, KEY_OVERWRITES)},
        .tips = "request_policy:multi_shard response_policy:all_succeeded", .only_replaces = true,
        .since = "8.4.0", .syntax = "numkeys <key value> ... [NX|XX] [" DEADLINE_SYNTAX "|KEEPTTL]",
        .summary = "Stores several strings with one deadline, all of them or none.");

static Replied cmd_msetex(Call *call) {
    int64_t count;
    SetOptions options;
    if (!arg_int64_between(call, 1, 1, INT32_MAX, "ERR invalid numkeys value", &count))
        return REPLIED;
    size_t end = 2 + 2 * (size_t)count;
    if (end > call->arg_count) return reply_error(call, "ERR wrong number of key-value pairs");
    if (!parse_options(call, end, false, &options)) return REPLIED;
    options.notifies_expire_first = true;

    if (!holds_for_all(call, 2, end, options.condition)) return reply_int(call, 0);
    for (size_t i = 2; i < end; i += 2)
        store_with_options(call, arg_key(call, i), arg(call, i + 1), &options);
    return reply_int(call, 1);
}

static Replied delete_if(Call *call, Key *key, Condition condition, Slice operand) {
    bool holds;
    if (!test_condition(call, key, condition, operand, &holds)) return REPLIED;
    if (holds) key_delete_as_del(call, key);
    return reply_int(call, holds);
}

static uint16_t delex_key_flags(const Slice *args, size_t count) {
    bool compares = count > 2 && condition_named(args[2]) >= IF_EQUAL;
    return (compares ? KEY_RW : KEY_RM) | KEY_DELETE;
}

COMMAND(delex, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE | KEY_VARIABLE_FLAGS)}, .key_flags = delex_key_flags,
        .since = "8.4.0", .syntax = "key [" COMPARISON_SYNTAX "]",
        .summary = "Deletes a key, if its value or digest is as given.");

static Replied cmd_delex(Call *call) {
    if (call->arg_count == 2) return delete_if(call, arg_key(call, 1), IF_PRESENT, SLICE(""));
    if (call->arg_count != 4) return reply_wrong_arity(call);

    Key *key = arg_key_to_read(call, 1);
    Condition condition = condition_named(arg(call, 2));
    if (!key_exists(key)) return reply_int(call, 0);
    if (!value_is_string(key->value))
        return reply_error(call, "ERR Key should be of string type if conditions are specified");
    if (condition < IF_EQUAL)
        return reply_error(call, "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    return delete_if(call, key, condition, arg(call, 3));
}

COMMAND(delifeq, .arity = 3, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_RM | KEY_DELETE)}, .since = "8.8.0", .syntax = "key value",
        .summary = "Deletes a string, if it has this value. From Valkey.");

static Replied cmd_delifeq(Call *call) {
    return delete_if(call, arg_key(call, 1), IF_EQUAL, arg(call, 2));
}
