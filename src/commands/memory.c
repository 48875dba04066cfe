// MEMORY, as far as it concerns one key.
#include "commands/handler.h"

#define COMMAND_GROUP "server"

CONTAINER(memory, .since = "4.0.0", .summary = "Tells how memory is used.");
HELP_SUBCOMMAND(memory, 0);

SUBCOMMAND(memory, usage, .arity = -3, .flags = CMD_READONLY | CMD_NO_TOUCH,
           .keys = {KEY_AT(2, KEY_RO)}, .since = "4.0.0", .syntax = "key [SAMPLES count]",
           .summary = "Gives the bytes that a key and its value take.");

static Replied cmd_memory_usage(Call *call) {
    int64_t samples = SAMPLES_FEW;
    for (size_t i = 3; i < call->arg_count; i += 2) {
        if (!arg_is(call, i, "samples") || i + 1 == call->arg_count)
            return reply_error(call, ERR_SYNTAX);
        if (!arg_int64(call, i + 1, &samples)) return REPLIED;
        if (samples < 0) return reply_error(call, ERR_SYNTAX);
    }
    Key *key = arg_key(call, 2);
    if (!key_exists(key)) return reply_null(call);
    size_t looks = samples ? MIN(MAX((size_t)samples, SAMPLES_FEW), SAMPLES_MANY) : SAMPLES_MANY;
    return reply_int(call, (int64_t)store_key_memory(key, looks));
}
