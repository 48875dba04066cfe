// DEBUG: the few subcommands that applications' tests and operators use.
#include <inttypes.h>
#include <time.h>

#include "commands/errand.h"
#include "commands/handler.h"
#include "persist/rdb_payload.h"
#include "server/leave.h"
#include "server/persistence.h"
#include "server/server.h"
#include "store/usage.h"

#define COMMAND_GROUP "server"

LEAVE_SETTING(debugging, "enable-debug-command", "Whether DEBUG may be used");

static Replied sleep_for(Call *call) {
    constexpr int SECONDS_MAX = 86400;
    double seconds;
    if (!arg_double(call, 2, &seconds)) return REPLIED;
    if (seconds < 0 || seconds > SECONDS_MAX) return reply_error(call, "ERR value is out of range");
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, nullptr);
    return reply_ok(call);
}

static Replied reload(Call *call) {
    const Engine *engine = call->executor->engine;
    // A dump of half-loaded data would replace the whole one.
    if (engine->obstacles & OBSTACLE_LOADING)
        return reply_error(call, "LOADING Redis is loading the dataset in memory");
    Buffer error = {};
    if (persistence_reload(engine->server->persistence, call->executor, &error)) reply_ok(call);
    else reply_errorf(call, "ERR %s", buffer_text(&error));
    buffer_free(&error);
    return REPLIED;
}

// Scripts that look for large keys read this line. Its address and clock mean nothing here.
static Replied describe_key(Call *call) {
    call->flags |= CMD_NO_TOUCH;
    const Key *key = key_open(call, call->session->db, arg(call, 2));
    if (!key_exists(key)) return reply_error(call, ERR_NO_SUCH_KEY);
    Buffer text = {};
    buffer_printf(&text,
                  "Value at:0x0 refcount:1 encoding:%s serializedlength:%zu lru:0 "
                  "lru_seconds_idle:%" PRId64,
                  value_type(key->value)->encoding(key->value), rdb_value_size(key->value),
                  usage_idle_s(spot_stamp(&key->spot), call->now_ms));
    reply_status(call, buffer_text(&text));
    buffer_free(&text);
    return REPLIED;
}

static Replied hold_helpers(Call *call) {
    if (!arg_is(call, 2, "yes") && !arg_is(call, 2, "no")) return reply_error(call, ERR_SYNTAX);
    errands_hold(call->executor->engine->errands, arg_is(call, 2, "yes"));
    return reply_ok(call);
}

static Replied help(Call *call) {
    static const char *const lines[] = {
        "DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:",
        "HOLD-HELPERS <YES|NO>",
        "    Makes heavy commands wait before they start on their threads, or lets them go.",
        "OBJECT key",
        "    Gives a key's encoding, size in a dump and idle time.",
        "RELOAD",
        "    Saves the dump and loads it in place of the data.",
        "SLEEP seconds",
        "    Holds up the whole server for that long.",
        "HELP",
        "    Lists the subcommands."};
    reply_array(call, COUNT_OF(lines));
    for (size_t i = 0; i < COUNT_OF(lines); i++) reply_status(call, lines[i]);
    return REPLIED;
}

COMMAND(debug, .arity = -2,
        .flags = CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_EXCLUSIVE,
        .since = "1.0.0", .syntax = "<OBJECT key|SLEEP seconds|RELOAD|HOLD-HELPERS <YES|NO>|HELP>",
        .summary = "Describes a key, stalls the server or reloads. Needs enable-debug-command.");

static Replied cmd_debug(Call *call) {
    if (!leave_is_given(&debugging, call))
        return reply_error(call,
                           "ERR DEBUG command not allowed. If the enable-debug-command option "
                           "is set to \"local\", you can run it from a local connection, "
                           "otherwise you need to set this option in the configuration file, "
                           "and then restart the server.");
    if (call->arg_count == 3 && arg_is(call, 1, "object")) return describe_key(call);
    if (call->arg_count == 3 && arg_is(call, 1, "sleep")) return sleep_for(call);
    if (call->arg_count == 2 && arg_is(call, 1, "reload")) return reload(call);
    if (call->arg_count == 3 && arg_is(call, 1, "hold-helpers")) return hold_helpers(call);
    if (call->arg_count == 2 && arg_is(call, 1, "help")) return help(call);
    return reply_errorf(
        call, "ERR unknown subcommand or wrong number of arguments for '%.*s'. Try DEBUG HELP.",
        SLICE_PRINT(slice_prefix(arg(call, 1), 128)));
}
