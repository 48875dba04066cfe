// Setting and reading the deadlines of keys.
#include "commands/deadline.h"
#include "commands/handler.h"

#define COMMAND_GROUP "generic"

#define SETTER_ROW \
    .flags = CMD_WRITE | CMD_FAST, .acl = ACL_KEYSPACE, .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}
#define GETTER_ROW                                                                    \
    .arity = 2, .flags = CMD_READONLY | CMD_FAST | CMD_NO_TOUCH, .acl = ACL_KEYSPACE, \
    .keys = {KEY_AT(1, KEY_READS)}, .syntax = "key"

constexpr int IF_NONE = 1 << 0;
constexpr int IF_ANY = 1 << 1;
constexpr int IF_LATER = 1 << 2;
constexpr int IF_EARLIER = 1 << 3;

static bool parse_conditions(Call *call, unsigned *conditions) {
    *conditions = 0;
    for (size_t i = 3; i < call->arg_count; i++) {
        if (arg_is(call, i, "nx")) *conditions |= IF_NONE;
        else if (arg_is(call, i, "xx")) *conditions |= IF_ANY;
        else if (arg_is(call, i, "gt")) *conditions |= IF_LATER;
        else if (arg_is(call, i, "lt")) *conditions |= IF_EARLIER;
        else return refusef(call, "ERR Unsupported option %.*s", SLICE_PRINT(arg(call, i)));
    }
    if (*conditions & IF_NONE && *conditions != IF_NONE)
        return refuse(call, "ERR NX and XX, GT or LT options at the same time are not compatible");
    if (*conditions & IF_LATER && *conditions & IF_EARLIER)
        return refuse(call, "ERR GT and LT options at the same time are not compatible");
    return true;
}

static Replied set_deadline(Call *call, DeadlineKind kind) {
    unsigned conditions;
    int64_t deadline_ms;
    if (!parse_conditions(call, &conditions)) return REPLIED;
    if (!arg_any_deadline(call, (DeadlineOption){kind, 2}, &deadline_ms)) return REPLIED;

    Key *key = arg_key(call, 1);
    unsigned met = key->deadline_ms == NEVER ? IF_NONE : IF_ANY;
    if (deadline_ms > key->deadline_ms) met |= IF_LATER;
    if (deadline_ms < key->deadline_ms) met |= IF_EARLIER;
    if (!key_exists(key) || conditions & ~met) return reply_int(call, 0);
    key_expire_at(call, key, deadline_ms, kind);
    return reply_int(call, 1);
}

COMMAND(expire, .arity = -3, SETTER_ROW, .since = "1.0.0", .syntax = "key seconds [NX|XX|GT|LT]",
        .summary = "Has a key expire in some seconds.");

static Replied cmd_expire(Call *call) { return set_deadline(call, DEADLINE_EX); }

COMMAND(pexpire, .arity = -3, SETTER_ROW, .since = "2.6.0",
        .syntax = "key milliseconds [NX|XX|GT|LT]",
        .summary = "Has a key expire in some milliseconds.");

static Replied cmd_pexpire(Call *call) { return set_deadline(call, DEADLINE_PX); }

COMMAND(expireat, .arity = -3, SETTER_ROW, .since = "1.2.0",
        .syntax = "key unix-time-seconds [NX|XX|GT|LT]",
        .summary = "Has a key expire at a Unix time in seconds.");

static Replied cmd_expireat(Call *call) { return set_deadline(call, DEADLINE_EXAT); }

COMMAND(pexpireat, .arity = -3, SETTER_ROW, .since = "2.6.0",
        .syntax = "key unix-time-milliseconds [NX|XX|GT|LT]",
        .summary = "Has a key expire at a Unix time in milliseconds.");

static Replied cmd_pexpireat(Call *call) { return set_deadline(call, DEADLINE_PXAT); }

COMMAND(persist, .arity = 2, SETTER_ROW, .since = "2.2.0", .syntax = "key",
        .summary = "Removes a key's deadline.");

static Replied cmd_persist(Call *call) {
    return reply_int(call, key_persist(call, arg_key(call, 1)));
}

// Replies -2 for a missing key and -1 for one without a deadline. Seconds are rounded.
static Replied get_deadline(Call *call, DeadlineKind kind) {
    Key *key = arg_key(call, 1);
    if (!key_exists(key)) return reply_int(call, -2);
    if (key->deadline_ms == NEVER) return reply_int(call, -1);
    int64_t origin_ms = deadline_is_relative(kind) ? call->now_ms : 0;
    int64_t ms = MAX(key->deadline_ms, origin_ms) - origin_ms;
    return reply_int(call, deadline_is_in_seconds(kind) ? ms / 1000 + (ms % 1000 >= 500) : ms);
}

COMMAND(ttl, GETTER_ROW, .tips = "nondeterministic_output", .since = "1.0.0",
        .summary = "Gives the seconds that a key has left.");

static Replied cmd_ttl(Call *call) { return get_deadline(call, DEADLINE_EX); }

COMMAND(pttl, GETTER_ROW, .tips = "nondeterministic_output", .since = "2.6.0",
        .summary = "Gives the milliseconds that a key has left.");

static Replied cmd_pttl(Call *call) { return get_deadline(call, DEADLINE_PX); }

COMMAND(expiretime, GETTER_ROW, .since = "7.0.0",
        .summary = "Gives a key's deadline as a Unix time in seconds.");

static Replied cmd_expiretime(Call *call) { return get_deadline(call, DEADLINE_EXAT); }

COMMAND(pexpiretime, GETTER_ROW, .since = "7.0.0",
        .summary = "Gives a key's deadline as a Unix time in milliseconds.");

static Replied cmd_pexpiretime(Call *call) { return get_deadline(call, DEADLINE_PXAT); }
