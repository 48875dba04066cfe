#include "commands/modules.h"

#include "commands/handler.h"
#include "commands/info.h"

#define COMMAND_GROUP "server"

constexpr int MODULE_VERSION = 80800;

static const struct {
    const char *name;
    uint32_t acl; // The category of its commands.
} modules[] = {{"bf", ACL_BLOOM}, {"ReJSON", ACL_JSON}};

Replied reply_modules(Call *call) {
    reply_array(call, COUNT_OF(modules));
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        reply_map(call, 4);
        reply_text(call, "name"), reply_text(call, modules[i].name);
        reply_named_int(call, "ver", MODULE_VERSION);
        reply_text(call, "path"), reply_text(call, "");
        reply_text(call, "args"), reply_array(call, 0);
    }
    return REPLIED;
}

bool module_has_command(Slice module, const Command *command) {
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (slice_is(module, modules[i].name)) return command->acl & modules[i].acl;
    return false;
}

INFO_FIELDS(modules, INFO_MODULES) {
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        buffer_printf(out,
                      "module:name=%s,ver=%d,api=1,filters=0,usedby=[],using=[],options=[]\r\n",
                      modules[i].name, MODULE_VERSION);
}

CONTAINER(module, .since = "4.0.0", .summary = "Describes the built-in modules.");
HELP_SUBCOMMAND(module, 0);

SUBCOMMAND(module, list, .arity = 2, .flags = CMD_ADMIN | CMD_NOSCRIPT,
           .tips = "nondeterministic_output_order", .since = "4.0.0",
           .summary = "Lists the built-in modules.");

static Replied cmd_module_list(Call *call) { return reply_modules(call); }

constexpr int CHANGES_MODULES = CMD_ADMIN | CMD_NOSCRIPT | CMD_NO_ASYNC_LOADING;

static Replied refuse_change(Call *call) {
    return reply_error(call, "ERR Ondol loads and unloads no modules; bf and ReJSON are built in");
}

SUBCOMMAND(module, load, .arity = -3, .flags = CHANGES_MODULES, .since = "4.0.0",
           .syntax = "path [arg ...]", .summary = "Is refused: Ondol loads no modules.");

static Replied cmd_module_load(Call *call) { return refuse_change(call); }

SUBCOMMAND(module, loadex, .arity = -3, .flags = CHANGES_MODULES, .since = "7.0.0",
           .syntax = "path [arg ...]", .summary = "Is refused: Ondol loads no modules.");

static Replied cmd_module_loadex(Call *call) { return refuse_change(call); }

SUBCOMMAND(module, unload, .arity = 3, .flags = CHANGES_MODULES, .since = "4.0.0", .syntax = "name",
           .summary = "Is refused: the modules are built in.");

static Replied cmd_module_unload(Call *call) { return refuse_change(call); }
