// CONFIG: the settings while the server runs.
#include "base/glob.h"
#include "base/log.h"
#include "base/setting.h"
#include "commands/handler.h"
#include "commands/redact.h"
#include "server/config_rewrite.h"
#include "server/leave.h"
#include "server/server.h"

#define COMMAND_GROUP "server"

constexpr int CONFIGURES = CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE;

LEAVE_SETTING(protected_changes, "enable-protected-configs",
              "Whether CONFIG SET may change `dir` and `dbfilename`");

#define ALL_NODES "request_policy:all_nodes response_policy:all_succeeded"

CONTAINER(config, .since = "2.0.0", .summary = "Reads and changes settings.");
HELP_SUBCOMMAND(config, 0);

// Returns whether one of the call's patterns matches `name`.
static bool reply_if_asked(Call *call, const Setting *setting, const char *name) {
    for (size_t i = 2; name && i < call->arg_count; i++) {
        if (!glob_match_nocase(arg(call, i), slice_of(name))) continue;
        if (setting_find(slice_of(name)) != setting) break;
        Buffer *value = &call->executor->scratch;
        value->size = 0;
        setting_format(setting, value);
        // A name that is no pattern comes back as it was spelt.
        reply_bulk(call, slice_is(arg(call, i), name) ? arg(call, i) : slice_of(name));
        reply_bulk(call, buffer_slice(value));
        return true;
    }
    return false;
}

SUBCOMMAND(config, get, .arity = -3, .flags = CONFIGURES, .since = "2.0.0",
           .syntax = "parameter ...", .summary = "Gives the settings whose names match patterns.");

static Replied cmd_config_get(Call *call) {
    size_t mark = reply_mark(call), count = 0;
    REGISTRY_EACH (ondol_settings, row) {
        count += reply_if_asked(call, *row, (*row)->name);
        count += reply_if_asked(call, *row, (*row)->alias);
    }
    return reply_map_at(call, mark, count);
}

typedef struct Change {
    const Setting *setting;
    Slice name, value;
    Buffer before;
    bool was_configured;
    int64_t given_before;
} Change;

typedef VECTOR(Change) Changes;

static bool refuse_change(Call *call, Slice name, const char *reason) {
    return refusef(call, "ERR CONFIG SET failed (possibly related to argument '%.*s') - %s",
                   SLICE_PRINT(name), reason);
}

static bool list_changes(Call *call, Changes *changes) {
    for (size_t i = 2; i < call->arg_count; i += 2) {
        Change change = {
            .setting = setting_find(arg(call, i)), .name = arg(call, i), .value = arg(call, i + 1)};
        if (!change.setting)
            return refusef(call,
                           "ERR Unknown option or number of arguments for CONFIG SET - '%.*s'",
                           SLICE_PRINT(change.name));
        if (change.setting->flags & SETTING_PROTECTED && !leave_is_given(&protected_changes, call))
            return refuse_change(call, change.name, "can't set protected config");
        if (change.setting->flags & SETTING_FIXED)
            return refuse_change(call, change.name, "can't set immutable config");
        const struct Server *server = call->executor->engine->server;
        const char *obstacle =
            change.setting->obstacle ? change.setting->obstacle(server) : nullptr;
        if (obstacle) return refuse_change(call, change.name, obstacle);
        VECTOR_EACH (changes, earlier) {
            if (earlier->setting == change.setting)
                return refuse_change(call, change.name, "duplicate parameter");
        }
        setting_format(change.setting, &change.before);
        change.was_configured = change.setting->value->is_configured;
        change.given_before = change.setting->value->given_number;
        vector_push(changes, change);
    }
    return true;
}

// All values are stored before any takes effect, since some only make sense together.
// Returns the change that failed, or null.
static const Change *make_changes(const Changes *changes, struct Server *server, Buffer *error) {
    VECTOR_EACH (changes, change) {
        if (!setting_parse(change->setting, change->value, error)) return change;
    }
    for (unsigned round = 0; round <= SETTING_LAST; round += SETTING_LAST) {
        VECTOR_EACH (changes, change) {
            const Setting *setting = change->setting;
            if ((setting->flags & SETTING_LAST) != round || !setting->apply) continue;
            if (!setting->apply(server, error)) return change;
        }
    }
    return nullptr;
}

static void undo_changes(Changes *changes, struct Server *server, Buffer *error) {
    VECTOR_EACH (changes, change) change->value = buffer_slice(&change->before);
    make_changes(changes, server, error);
    VECTOR_EACH (changes, change) {
        change->setting->value->is_configured = change->was_configured;
        change->setting->value->given_number = change->given_before;
    }
}

// A misspelt name may have been meant for a secret, too.
static void redact_secrets(Slice *args, size_t count) {
    for (size_t i = 2; i + 1 < count; i += 2) {
        const Setting *setting = setting_find(args[i]);
        if (!setting || setting->flags & SETTING_SECRET) args[i + 1] = REDACTED;
    }
}

SUBCOMMAND(config, set, .arity = -4, .flags = CONFIGURES | CMD_EXCLUSIVE, .tips = ALL_NODES,
           .since = "2.0.0", .redact = redact_secrets, .syntax = "<parameter value> ...",
           .summary = "Changes settings: all of them, or none.");

static Replied cmd_config_set(Call *call) {
    if (call->arg_count % 2) return reply_error(call, ERR_SYNTAX);
    struct Server *server = call->executor->engine->server;
    Changes changes = {};
    Buffer error = {};
    if (list_changes(call, &changes)) {
        const Change *failed = make_changes(&changes, server, &error);
        if (failed) {
            refuse_change(call, failed->name, buffer_text(&error));
            undo_changes(&changes, server, &error);
        } else {
            reply_ok(call);
        }
    }
    VECTOR_EACH (&changes, change) buffer_free(&change->before);
    vector_free(&changes);
    buffer_free(&error);
    return REPLIED;
}

SUBCOMMAND(config, rewrite, .arity = 2, .flags = CONFIGURES | CMD_EXCLUSIVE, .tips = ALL_NODES,
           .since = "2.8.0", .summary = "Saves the present settings in the configuration file.");

static Replied cmd_config_rewrite(Call *call) {
    const Server *server = call->executor->engine->server;
    if (!server->config_path)
        return reply_error(call, "ERR The server is running without a config file");
    Buffer error = {};
    if (config_rewrite(server, &error)) {
        log_notice("Rewrote %s", server->config_path);
        reply_ok(call);
    } else {
        log_warning("CONFIG REWRITE failed: %s", buffer_text(&error));
        reply_errorf(call, "ERR Rewriting config file: %s", buffer_text(&error));
    }
    buffer_free(&error);
    return REPLIED;
}
