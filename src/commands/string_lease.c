// GETLEASE. Its other half is the LEASE option of SET.
#include "commands/blocking.h"
#include "commands/handler.h"
#include "commands/lease.h"
#include "commands/string.h"

#define COMMAND_GROUP "string"

static void reply_outcome(Call *call, const char *outcome) {
    reply_array(call, 2);
    reply_text(call, outcome);
}

static Replied reply_wait(Call *call) {
    Slice name = arg(call, 1);
    Key key = {.name = name, .hash = keyhash(name), .db = call->session->db};
    reply_outcome(call, "wait");
    return reply_int(call, lease_left_ms(call, &key));
}

static Replied grant(Call *call, const Key *key, int64_t duration_ms) {
    // Nobody could use it there.
    if (call->executor->engine->obstacles & OBSTACLE_REPLICA)
        return reply_error(call, "READONLY You can't take a lease from a replica.");
    int64_t token = lease_grant(call, key, duration_ms);
    if (!token) return reply_error(call, "OOM too many leases; see lease-max-memory");
    reply_outcome(call, "lease");
    return reply_bulk_int(call, token);
}

// A lease keeps others from filling the key, so it takes the permission to write that key.
COMMAND(getlease, .arity = -3, .flags = CMD_READONLY | CMD_FAST | CMD_BLOCKING, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .tips = "nondeterministic_output", .since = "8.8.0",
        .syntax = "key lease-ms [BLOCK milliseconds]",
        .summary = "Gives a string, or to one caller the right to fill it. Only in Ondol.");

static Replied cmd_getlease(Call *call) {
    int64_t duration_ms, timeout_ms = 0;
    bool blocks = call->arg_count == 5 && arg_is(call, 3, "block");
    if (call->arg_count != 3 && !blocks) return reply_error(call, ERR_SYNTAX);
    if (!arg_int64(call, 2, &duration_ms) || (blocks && !arg_timeout_ms(call, 4, &timeout_ms)))
        return REPLIED;
    if (duration_ms <= 0 || duration_ms > INT32_MAX)
        return reply_error(call, "ERR invalid lease time in 'getlease' command");

    Key *key = arg_key(call, 1);
    if (key_exists(key)) {
        if (!key_allows(call, key, TYPE_STRING)) return REPLIED;
        reply_outcome(call, "value");
        string_reply(call, key);
        return REPLIED;
    }
    int64_t left_ms = lease_left_ms(call, key);
    if (left_ms == 0) return grant(call, key, duration_ms);
    if (!blocks) return reply_wait(call);
    return call_block(call, (BlockOn){.first_key = 1,
                                      .key_count = 1,
                                      .timeout_ms = timeout_ms,
                                      .on_any_change = true,
                                      .retry_at_ms = call->now_ms + left_ms,
                                      .give_up = reply_wait});
}
