#include "commands/info.h"

#include "commands/handler.h"

#define COMMAND_GROUP "server"

REGISTRY_DECLARE(ondol_info, InfoFields);
REGISTRY_DECLARE(ondol_resets, InfoReset);

static const char *const titles[INFO_SECTIONS] = {
    "Server",  "Clients", "Memory",       "Persistence", "Stats",        "Replication", "CPU",
    "Hotkeys", "Modules", "Commandstats", "Errorstats",  "Latencystats", "Cluster",     "Keyspace"};

void info_int(Buffer *out, const char *name, int64_t value) {
    info_text(out, name, "");
    buffer_insert(out, out->size - 2, slice_from_int64(&(Digits){}, value));
}

void info_real(Buffer *out, const char *name, double value) {
    buffer_printf(out, "%s:%.2f\r\n", name, value);
}

void info_text(Buffer *out, const char *name, const char *text) {
    buffer_append(out, slice_of(name));
    buffer_append_byte(out, ':');
    for (; *text; text++) buffer_append_byte(out, (unsigned char)*text < ' ' ? '_' : *text);
    buffer_append(out, SLICE("\r\n"));
}

void info_bytes(Buffer *out, const char *name, size_t bytes) {
    info_int(out, name, (int64_t)bytes);
    int power = bytes ? (63 - __builtin_clzll(bytes)) / 10 : 0;
    buffer_printf(out, "%s_human:%.*f%c\r\n", name, power ? 2 : 0,
                  (double)bytes / (double)(1ULL << 10 * power), "BKMGTPE"[power]);
}

static bool is_wanted(const Call *call, InfoSection section) {
    bool by_default =
        section != INFO_COMMANDSTATS && section != INFO_LATENCYSTATS && section != INFO_HOTKEYS;
    for (size_t i = 1; i < call->arg_count; i++) {
        if (arg_is(call, i, titles[section]) || arg_is(call, i, "all") ||
            arg_is(call, i, "everything") || (by_default && arg_is(call, i, "default")))
            return true;
    }
    return by_default && call->arg_count == 1;
}

static void write_fields(Executor *executor, InfoSection section, bool lead, Buffer *out) {
    REGISTRY_EACH (ondol_info, row) {
        if ((*row)->section == section && (*row)->lead == lead) (*row)->write(executor, out);
    }
}

COMMAND(info, .arity = -1, .flags = CMD_LOADING | CMD_STALE | CMD_EXCLUSIVE, .acl = ACL_DANGEROUS,
        .tips = "nondeterministic_output request_policy:all_shards response_policy:special",
        .since = "1.0.0", .syntax = "[section ...]",
        .summary = "Gives facts and figures about the server.");

static Replied cmd_info(Call *call) {
    Buffer *out = &call->executor->scratch;
    out->size = 0;
    for (InfoSection section = 0; section < INFO_SECTIONS; section++) {
        if (!is_wanted(call, section)) continue;
        buffer_printf(out, "%s# %s\r\n", out->size ? "\r\n" : "", titles[section]);
        write_fields(call->executor, section, true, out);
        write_fields(call->executor, section, false, out);
    }
    return reply_verbatim(call, buffer_slice(out));
}

SUBCOMMAND(config, resetstat, .arity = 2,
           .flags = CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_EXCLUSIVE,
           .tips = "request_policy:all_nodes response_policy:all_succeeded", .since = "2.0.0",
           .summary = "Sets the counts that INFO shows back to zero.");

static Replied cmd_config_resetstat(Call *call) {
    VECTOR_EACH (&call->executor->engine->executors, each) executor_reset_stats(*each);
    REGISTRY_EACH (ondol_resets, row) (*row)->reset(call->executor);
    return reply_ok(call);
}
