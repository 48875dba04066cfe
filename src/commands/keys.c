// Commands for keys of any type.
#include "commands/handler.h"

#define COMMAND_GROUP "generic"

COMMAND(del, .arity = -2, .flags = CMD_WRITE, .acl = ACL_KEYSPACE,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_RM | KEY_DELETE)},
        .tips = "request_policy:multi_shard response_policy:agg_sum", .since = "1.0.0",
        .syntax = "key ...", .summary = "Deletes keys, and counts those that existed.");

static Replied cmd_del(Call *call) {
    int64_t deleted = 0;
    for (size_t i = 1; i < call->arg_count; i++) {
        Key *key = arg_key(call, i);
        if (!key_exists(key)) continue;
        key_delete(call, key);
        key_changed(call, key, NOTIFY_GENERIC, "del");
        deleted++;
    }
    return reply_int(call, deleted);
}
