// LOLWUT: a drawing, and the version, which some clients read from it where INFO is forbidden.
#include "base/version.h"
#include "commands/handler.h"

#define COMMAND_GROUP "server"

COMMAND(lolwut, .arity = -1, .flags = CMD_READONLY | CMD_FAST, .since = "5.0.0",
        .syntax = "[VERSION version]", .summary = "Draws a heated floor and gives the version.");

static Replied cmd_lolwut(Call *call) {
    int64_t version;
    if (call->arg_count > 2 && arg_is(call, 1, "version") && !arg_int64(call, 2, &version))
        return REPLIED;
    return reply_verbatim(call, SLICE("       (   (   (   (     ~\n"
                                      "        )   )   )   )   | |\n"
                                      "     ===================| |\n"
                                      " /\\/\\  ~  ~  ~  ~  ~  ~   |\n"
                                      "Ondol " ONDOL_VERSION ". Redis ver. " REDIS_VERSION "\n"));
}
