// ACL: managing users.
#include "commands/handler.h"
#include "commands/pubsub.h"
#include "commands/redact.h"
#include "containers/name_map.h"
#include "server/acl_config.h"
#include "server/client_commands.h"
#include "server/connection.h"
#include "server/server.h"

#define COMMAND_GROUP "server"

#define ON_ALL_NODES "request_policy:all_nodes response_policy:all_succeeded"
#define ERR_NO_FILE                                                                                \
    "ERR This Redis instance is not configured to use an ACL file. Set aclfile, or keep users in " \
    "the configuration with CONFIG REWRITE."

enum {
    FOR_ANYONE = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE,
    INSPECTS = FOR_ANYONE | CMD_ADMIN,
    CHANGES = INSPECTS | CMD_EXCLUSIVE,
};

CONTAINER(acl, .since = "6.0.0", .summary = "Manages users and what they may do.");
HELP_SUBCOMMAND(acl, 0);

static Acl *acl_of(const Call *call) { return call->executor->engine->acl; }
static const CommandTable *commands_of(const Call *call) {
    return call->executor->engine->commands;
}

static bool may_stay(const Session *session) {
    if (session->user->is_deleted) return false;
    for (TopicKind kind = 0; kind < TOPIC_KINDS; kind++) {
        Entry entry;
        for (TableWalk walk = table_walk(pubsub_session_topics(session, kind));
             table_next(&walk, &entry);)
            if (!user_allows_channel(session->user, entry.key, kind == TOPIC_PATTERN)) return false;
    }
    return true;
}

// Makes a change to `user`, or with null to any, hold for the connections that are open.
static void review_sessions(Call *call, const User *user) {
    Clients *clients = &call->executor->engine->server->clients;
    acl_note_change(acl_of(call));
    call->session->flags |= SESSION_SCREENED;
    lock_acquire(&clients->lock);
    for (Connection *each = nullptr; (each = clients_next(clients, each));) {
        Session *session = &each->session;
        if (!session->user || (user && session->user != user)) continue;
        if (may_stay(session)) {
            inbox_post(&session->inbox, SLICE(""), false);
        } else {
            pubsub_withdraw(call->executor->engine->pubsub, session);
            client_kill(call, each);
        }
    }
    lock_release(&clients->lock);
}

static Replied reply_rule_error(Call *call, const Slice *rules, RuleError error) {
    if (error.is_unclosed)
        return reply_errorf(call, "ERR %s starting at '%.*s'.", error.reason,
                            SLICE_PRINT(rules[error.first]));
    Buffer *rule = &call->executor->scratch;
    rule->size = 0;
    for (size_t i = error.first; i < error.end; i++)
        buffer_printf(rule, "%s%.*s", i > error.first ? " " : "", SLICE_PRINT(rules[i]));
    return reply_errorf(call, "ERR Error in ACL SETUSER modifier '%s': %s", buffer_text(rule),
                        error.reason);
}

static void redact_all(Slice *args, size_t count) { redact_range(args, 2, count); }

SUBCOMMAND(acl, setuser, .arity = -3, .flags = CHANGES, .tips = ON_ALL_NODES, .redact = redact_all,
           .since = "6.0.0", .syntax = "username [rule ...]",
           .summary = "Applies rules to a user, who is created if need be: all of them, or none.");

static Replied cmd_acl_setuser(Call *call) {
    const char *fault = acl_name_fault(arg(call, 2));
    if (fault) return reply_errorf(call, "ERR %s", fault);
    User *known = acl_find_user(acl_of(call), arg(call, 2));
    User *user = known ? known : user_new(arg(call, 2));
    RuleError error;
    if (!user_apply(user, commands_of(call), call->args + 3, call->arg_count - 3, &error)) {
        if (!known) user_release(user);
        return reply_rule_error(call, call->args + 3, error);
    }
    if (known) review_sessions(call, user);
    else name_map_put(&acl_of(call)->users, user->name, user);
    return reply_ok(call);
}

SUBCOMMAND(acl, deluser, .arity = -3, .flags = CHANGES, .tips = ON_ALL_NODES, .redact = redact_all,
           .since = "6.0.0", .syntax = "username ...",
           .summary = "Deletes users, and closes their connections.");

static Replied cmd_acl_deluser(Call *call) {
    Acl *acl = acl_of(call);
    for (size_t i = 2; i < call->arg_count; i++)
        if (acl_find_user(acl, arg(call, i)) == acl->default_user)
            return reply_error(call, "ERR The 'default' user cannot be removed");
    int64_t count = 0;
    for (size_t i = 2; i < call->arg_count; i++) {
        User *user = name_map_remove(&acl->users, arg(call, i));
        if (!user) continue;
        user_mark_deleted(user);
        user_release(user);
        count++;
    }
    if (count > 0) review_sessions(call, nullptr);
    return reply_int(call, count);
}

static void reply_selector_fields(Call *call, const Selector *selector) {
    static const struct {
        const char *name;
        void (*describe)(const Selector *selector, Buffer *out);
    } fields[] = {{"commands", selector_describe_commands},
                  {"keys", selector_describe_keys},
                  {"channels", selector_describe_channels}};
    Buffer *text = &call->executor->scratch;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        text->size = 0;
        fields[i].describe(selector, text);
        reply_text(call, fields[i].name), reply_bulk(call, buffer_slice(text));
    }
}

SUBCOMMAND(acl, getuser, .arity = 3, .flags = INSPECTS, .redact = redact_all, .since = "6.0.0",
           .syntax = "username", .summary = "Describes a user.");

static Replied cmd_acl_getuser(Call *call) {
    const User *user = acl_find_user(acl_of(call), arg(call, 2));
    if (!user) return reply_null(call);
    const UserRules *rules = &user->rules;
    const char *flags[3];
    size_t flag_count = user_flags(user, flags);
    reply_map(call, 6);
    reply_text(call, "flags"), reply_set(call, flag_count);
    for (size_t i = 0; i < flag_count; i++) reply_text(call, flags[i]);
    reply_text(call, "passwords"), reply_array(call, rules->passwords.count);
    VECTOR_EACH (&rules->passwords, hash) reply_bulk(call, (Slice){hash->hex, sizeof hash->hex});
    reply_selector_fields(call, &rules->selectors.items[0]);
    reply_text(call, "selectors"), reply_array(call, rules->selectors.count - 1);
    for (size_t i = 1; i < rules->selectors.count; i++) {
        reply_map(call, 3);
        reply_selector_fields(call, &rules->selectors.items[i]);
    }
    return REPLIED;
}

static Replied reply_users(Call *call, bool with_rules) {
    Users users = acl_sorted_users(acl_of(call));
    Buffer *line = &call->executor->scratch;
    reply_array(call, users.count);
    VECTOR_EACH (&users, user) {
        line->size = 0;
        if (with_rules) user_describe(*user, line);
        reply_bulk(call, with_rules ? buffer_slice(line) : (*user)->name);
    }
    vector_free(&users);
    return REPLIED;
}

SUBCOMMAND(acl, list, .arity = 2, .flags = INSPECTS, .since = "6.0.0",
           .summary = "Gives each user's rules, as the lines of an ACL file.");

static Replied cmd_acl_list(Call *call) { return reply_users(call, true); }

SUBCOMMAND(acl, users, .arity = 2, .flags = INSPECTS, .since = "6.0.0",
           .summary = "Lists the users' names.");

static Replied cmd_acl_users(Call *call) { return reply_users(call, false); }

SUBCOMMAND(acl, whoami, .arity = 2, .flags = FOR_ANYONE, .since = "6.0.0",
           .summary = "Names the connection's user.");

static Replied cmd_acl_whoami(Call *call) {
    return call->session->user ? reply_bulk(call, call->session->user->name) : reply_null(call);
}

SUBCOMMAND(acl, cat, .arity = -2, .flags = FOR_ANYONE, .since = "6.0.0", .syntax = "[category]",
           .summary = "Lists the categories, or the commands in one.");

static Replied cmd_acl_cat(Call *call) {
    if (call->arg_count > 3) return reply_subcommand_syntax(call);
    size_t mark = reply_mark(call), count = 0;
    if (call->arg_count == 2) {
        while (acl_category_names[count]) reply_text(call, acl_category_names[count++]);
        return reply_array_at(call, mark, count);
    }
    uint32_t category = acl_category_named(arg(call, 2));
    if (!category)
        return reply_errorf(call, "ERR Unknown category '%.*s'", SLICE_PRINT(arg(call, 2)));
    for (size_t id = 0; id < command_table_count(commands_of(call)); id++) {
        const Command *command = command_table_at(commands_of(call), id);
        if (command->acl & category) reply_bulk(call, command->full_name), count++;
    }
    return reply_array_at(call, mark, count);
}

// The request that is tried may itself hold a password.
static void redact_trial(Slice *args, size_t count) { redact_range(args, 4, count); }

SUBCOMMAND(acl, dryrun, .arity = -4, .flags = INSPECTS, .redact = redact_trial, .since = "7.0.0",
           .syntax = "username command [arg ...]",
           .summary = "Says whether a user may make a request, without running it.");

static Replied cmd_acl_dryrun(Call *call) {
    const User *user = acl_find_user(acl_of(call), arg(call, 2));
    if (!user) return reply_errorf(call, "ERR User '%.*s' not found", SLICE_PRINT(arg(call, 2)));
    Call trial = {.args = call->args + 3, .arg_count = call->arg_count - 3};
    trial.command = command_lookup(commands_of(call), trial.args, trial.arg_count);
    if (!trial.command)
        return reply_errorf(call, "ERR Command '%.*s' not found", SLICE_PRINT(arg(call, 3)));
    if (!command_accepts(trial.command, trial.arg_count))
        return reply_errorf(call, "ERR wrong number of arguments for '%s' command",
                            trial.command->full_name.data);
    Buffer *reason = &call->executor->scratch;
    reason->size = 0;
    if (acl_would_allow(user, &trial, reason)) return reply_ok(call);
    return reply_bulk(call, buffer_slice(reason));
}

SUBCOMMAND(acl, genpass, .arity = -2, .flags = FOR_ANYONE, .since = "6.0.0", .syntax = "[bits]",
           .summary = "Makes a random password in hexadecimal, of 256 bits unless told otherwise.");

static Replied cmd_acl_genpass(Call *call) {
    constexpr int BITS_MAX = 4096;
    int64_t bits = 256;
    if (call->arg_count > 3) return reply_subcommand_syntax(call);
    if (call->arg_count == 3 && !arg_int64(call, 2, &bits)) return REPLIED;
    if (bits <= 0 || bits > BITS_MAX)
        return reply_error(call, "ERR ACL GENPASS argument must be the number of bits for the "
                                 "output password, a positive number up to 4096");
    char digits[BITS_MAX / 4];
    size_t size = (size_t)(bits + 3) / 4;
    entropy_fill_hex(digits, size);
    return reply_bulk(call, (Slice){digits, size});
}

SUBCOMMAND(acl, log, .arity = -2, .flags = INSPECTS | CMD_EXCLUSIVE, .since = "6.0.0",
           .syntax = "[<count|RESET>]",
           .summary = "Gives the latest denials and failed logins, or forgets them.");

static Replied cmd_acl_log(Call *call) {
    int64_t count = 10;
    if (call->arg_count > 3) return reply_subcommand_syntax(call);
    if (arg_is(call, 2, "reset")) {
        acl_log_clear(acl_of(call)->log);
        return reply_ok(call);
    }
    if (call->arg_count == 3 && !arg_int64(call, 2, &count)) return REPLIED;
    return acl_log_reply(acl_of(call)->log, call, (size_t)MAX(count, 0));
}

SUBCOMMAND(acl, load, .arity = 2, .flags = CHANGES, .since = "6.0.0",
           .summary = "Replaces the users with those in the ACL file, unless it has a mistake.");

static Replied cmd_acl_load(Call *call) {
    if (!acl_has_file()) return reply_error(call, ERR_NO_FILE);
    Buffer *error = &call->executor->scratch;
    error->size = 0;
    if (!acl_load_file(call->executor->engine, error))
        return reply_errorf(call, "ERR %s. No user has been changed", buffer_text(error));
    review_sessions(call, nullptr);
    return reply_ok(call);
}

SUBCOMMAND(acl, save, .arity = 2, .flags = CHANGES, .tips = ON_ALL_NODES, .since = "6.0.0",
           .summary = "Writes the users to the ACL file.");

static Replied cmd_acl_save(Call *call) {
    if (!acl_has_file()) return reply_error(call, ERR_NO_FILE);
    Buffer *error = &call->executor->scratch;
    error->size = 0;
    if (acl_save_file(acl_of(call), error)) return reply_ok(call);
    return reply_errorf(call, "ERR There was an error trying to save the ACLs: %s",
                        buffer_text(error));
}
