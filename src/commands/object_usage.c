// OBJECT's subcommands that tell how a key has been used.
#include "commands/handler.h"
#include "store/usage.h"

#define COMMAND_GROUP "generic"

#define USAGE_ROW                                                          \
    .arity = 3, .flags = CMD_READONLY | CMD_NO_TOUCH, .acl = ACL_KEYSPACE, \
    .keys = {KEY_AT(2, KEY_RO)}, .tips = "nondeterministic_output", .syntax = "key"

#define ON_SWITCHING                                                                           \
    " Please note that when switching between policies at runtime LRU and LFU data will take " \
    "some time to adjust."

SUBCOMMAND(object, idletime, USAGE_ROW, .since = "2.2.3",
           .summary = "Gives the seconds since a key was last used.");

static Replied cmd_object_idletime(Call *call) {
    const Key *key = arg_key(call, 2);
    if (!key_exists(key)) return reply_null(call);
    if (usage_counts_frequency())
        return reply_error(
            call, "ERR An LFU maxmemory policy is selected, idle time not tracked." ON_SWITCHING);
    return reply_int(call, usage_idle_s(spot_stamp(&key->spot), call->now_ms));
}

SUBCOMMAND(object, freq, USAGE_ROW, .since = "4.0.0",
           .summary = "Gives the logarithmic count of a key's uses, under an LFU policy.");

static Replied cmd_object_freq(Call *call) {
    const Key *key = arg_key(call, 2);
    if (!key_exists(key)) return reply_null(call);
    if (!usage_counts_frequency())
        return reply_error(call, "ERR An LFU maxmemory policy is not selected, access frequency "
                                 "not tracked." ON_SWITCHING);
    return reply_int(call, usage_frequency(spot_stamp(&key->spot), call->now_ms));
}
