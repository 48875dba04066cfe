// Commands about the client's own session.
#include "base/version.h"
#include "commands/acl.h"
#include "commands/handler.h"
#include "commands/modules.h"
#include "commands/redact.h"

#define COMMAND_GROUP "connection"

#define ERR_NAME "ERR Client names cannot contain spaces, newlines or special characters."

enum {
    ANY_TIME = CMD_LOADING | CMD_STALE | CMD_FAST,
    HANDSHAKE = ANY_TIME | CMD_NOSCRIPT | CMD_NO_AUTH | CMD_ALLOW_BUSY,
};

COMMAND(ping, .arity = -1, .flags = CMD_FAST | CMD_SUBSCRIBED, .acl = ACL_CONNECTION,
        .tips = "request_policy:all_shards response_policy:all_succeeded", .since = "1.0.0",
        .syntax = "[message]", .summary = "Answers PONG, or with the message.");

static Replied cmd_ping(Call *call) {
    if (call->arg_count > 2) return reply_wrong_arity(call);
    if (call->session->flags & SESSION_SUBSCRIBED && !call->session->resp3) {
        reply_array(call, 2);
        reply_text(call, "pong");
        return reply_bulk(call, call->arg_count == 2 ? arg(call, 1) : SLICE(""));
    }
    return call->arg_count == 2 ? reply_bulk(call, arg(call, 1)) : reply_status(call, "PONG");
}

COMMAND(echo, .arity = 2, .flags = ANY_TIME, .acl = ACL_CONNECTION, .since = "1.0.0",
        .syntax = "message", .summary = "Answers with the message.");

static Replied cmd_echo(Call *call) { return reply_bulk(call, arg(call, 1)); }

COMMAND(select, .arity = 2, .flags = ANY_TIME, .acl = ACL_CONNECTION, .since = "1.0.0",
        .syntax = "index", .summary = "Makes the connection use another database.");

static Replied cmd_select(Call *call) {
    return arg_db(call, 1, &call->session->db) ? reply_ok(call) : REPLIED;
}

COMMAND(quit, .arity = -1, .flags = HANDSHAKE | CMD_NOT_QUEUED | CMD_SUBSCRIBED,
        .acl = ACL_CONNECTION, .since = "1.0.0", .replaced_by = "closing the connection",
        .summary = "Closes the connection once its replies are sent.");

static Replied cmd_quit(Call *call) {
    call->session->halted |= HALT_CLOSING;
    return reply_ok(call);
}

COMMAND(reset, .arity = 1, .flags = HANDSHAKE | CMD_NOT_QUEUED | CMD_SUBSCRIBED | CMD_EXCLUSIVE,
        .acl = ACL_CONNECTION, .since = "6.2.0", .summary = "Makes the connection as good as new.");

static Replied cmd_reset(Call *call) {
    Session *session = call->session;
    session_withdraw(session, call->executor);
    session->db = 0;
    session->resp3 = false;
    session->flags &= SESSION_REPLAY | SESSION_UPSTREAM | SESSION_REPLICA;
    if (session->user) acl_start_session(call->executor->engine->acl, session);
    session_label(&session->name, SLICE(""));
    return reply_status(call, "RESET");
}

static void redact_auth(Slice *args, size_t count) { redact_range(args, 1, count); }

COMMAND(auth, .arity = -2, .flags = HANDSHAKE, .acl = ACL_CONNECTION, .redact = redact_auth,
        .since = "1.0.0", .syntax = "[username] password",
        .summary = "Logs in, as the default user unless another is named.");

static Replied cmd_auth(Call *call) {
    if (call->arg_count > 3) return reply_error(call, ERR_SYNTAX);
    bool is_named = call->arg_count == 3;
    if (!is_named && call->executor->engine->acl->has_no_password)
        return reply_error(call, "ERR AUTH <password> called without any password configured for "
                                 "the default user. Are you sure your configuration is correct?");
    Slice name = is_named ? arg(call, 1) : SLICE("default");
    return acl_log_in(call, name, arg(call, call->arg_count - 1)) ? reply_ok(call) : REPLIED;
}

static Replied describe_server(Call *call) {
    reply_map(call, 7);
    reply_text(call, "server"), reply_text(call, "redis");
    reply_text(call, "version"), reply_text(call, REDIS_VERSION);
    reply_named_int(call, "proto", call->session->resp3 ? 3 : 2);
    reply_named_int(call, "id", (int64_t)call->session->id);
    reply_text(call, "mode"), reply_text(call, "standalone");
    bool is_replica = call->executor->engine->obstacles & OBSTACLE_REPLICA;
    reply_text(call, "role"), reply_text(call, is_replica ? "replica" : "master");
    reply_text(call, "modules");
    return reply_modules(call);
}

static void redact_hello(Slice *args, size_t count) {
    // From the end, so that hiding a name does not hide another AUTH.
    for (size_t i = count - 1; i > 0; i--)
        if (slice_is(args[i], "auth")) redact_range(args, i + 1, MIN(i + 3, count));
}

COMMAND(hello, .arity = -1, .flags = HANDSHAKE, .acl = ACL_CONNECTION, .since = "6.0.0",
        .redact = redact_hello,
        .syntax = "[protover [AUTH username password] [SETNAME clientname]]",
        .summary = "Chooses the protocol, and describes the server.");

static Replied cmd_hello(Call *call) {
    Session *session = call->session;
    int64_t version = session->resp3 ? 3 : 2;
    if (call->arg_count > 1 && !slice_to_int64(arg(call, 1), &version))
        return reply_error(call, "ERR Protocol version is not an integer or out of range");
    if (version != 2 && version != 3)
        return reply_error(call, "NOPROTO unsupported protocol version");

    size_t name_at = 0, user_at = 0;
    for (size_t i = 2; i < call->arg_count; i++) {
        size_t left = call->arg_count - i - 1;
        if (arg_is(call, i, "auth") && left >= 2) {
            user_at = i + 1;
            i += 2;
        } else if (arg_is(call, i, "setname") && left >= 1) {
            name_at = ++i;
            if (!session_label_is_valid(arg(call, name_at))) return reply_error(call, ERR_NAME);
        } else {
            return reply_errorf(call, "ERR Syntax error in HELLO option '%.*s'",
                                SLICE_PRINT(arg(call, i)));
        }
    }
    if (user_at && !acl_log_in(call, arg(call, user_at), arg(call, user_at + 1))) return REPLIED;
    if (acl_needs_login(call->executor->engine->acl, session))
        return reply_error(call, "NOAUTH HELLO must be called with the client already "
                                 "authenticated, otherwise the HELLO <proto> AUTH <user> <pass> "
                                 "option can be used to authenticate the client and select the "
                                 "RESP protocol version at the same time");
    if (name_at) session_label(&session->name, arg(call, name_at));
    session->resp3 = call->out.resp3 = version == 3;
    return describe_server(call);
}

constexpr int ABOUT_ITSELF = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE;

#define ON_ALL_NODES "request_policy:all_nodes response_policy:all_succeeded"

CONTAINER(client, .since = "2.4.0", .summary = "Describes and controls connections.");
HELP_SUBCOMMAND(client, ACL_CONNECTION);

SUBCOMMAND(client, id, .arity = 2, .flags = ABOUT_ITSELF, .acl = ACL_CONNECTION, .since = "5.0.0",
           .summary = "Gives the connection's number, which is never used again.");

static Replied cmd_client_id(Call *call) { return reply_int(call, (int64_t)call->session->id); }

SUBCOMMAND(client, getname, .arity = 2, .flags = ABOUT_ITSELF, .acl = ACL_CONNECTION,
           .since = "2.6.9", .summary = "Gives the connection's name.");

static Replied cmd_client_getname(Call *call) {
    return call->session->name ? reply_text(call, call->session->name) : reply_null(call);
}

SUBCOMMAND(client, setname, .arity = 3, .flags = ABOUT_ITSELF, .acl = ACL_CONNECTION,
           .tips = ON_ALL_NODES, .since = "2.6.9", .syntax = "connection-name",
           .summary = "Names the connection, for CLIENT LIST.");

static Replied cmd_client_setname(Call *call) {
    if (!session_label_is_valid(arg(call, 2))) return reply_error(call, ERR_NAME);
    session_label(&call->session->name, arg(call, 2));
    return reply_ok(call);
}

SUBCOMMAND(client, setinfo, .arity = 4, .flags = ABOUT_ITSELF, .acl = ACL_CONNECTION,
           .tips = ON_ALL_NODES, .since = "7.2.0", .syntax = "<LIB-NAME libname|LIB-VER libver>",
           .summary = "Says which library the client uses, for CLIENT LIST.");

static Replied cmd_client_setinfo(Call *call) {
    Session *session = call->session;
    bool is_name = arg_is(call, 2, "lib-name");
    if (!is_name && !arg_is(call, 2, "lib-ver"))
        return reply_errorf(call, "ERR Unrecognized option '%.*s'", SLICE_PRINT(arg(call, 2)));
    if (!session_label_is_valid(arg(call, 3)))
        return reply_errorf(call, "ERR %.*s cannot contain spaces, newlines or special characters.",
                            SLICE_PRINT(arg(call, 2)));
    session_label(is_name ? &session->library_name : &session->library_version, arg(call, 3));
    return reply_ok(call);
}

SUBCOMMAND(client, reply, .arity = 3, .flags = ABOUT_ITSELF, .acl = ACL_CONNECTION,
           .since = "3.2.0", .syntax = "<ON|OFF|SKIP>",
           .summary = "Turns replies on or off, or skips the next one.");

static Replied cmd_client_reply(Call *call) {
    uint32_t *flags = &call->session->flags;
    bool on = arg_is(call, 2, "on"), off = arg_is(call, 2, "off");
    if (!on && !off && !arg_is(call, 2, "skip")) return reply_error(call, ERR_SYNTAX);
    if (on) *flags &= ~(SESSION_REPLIES_OFF | SESSION_SKIP_REPLY | SESSION_SKIP_NEXT_REPLY);
    else if (off) *flags |= SESSION_REPLIES_OFF;
    else if (!(*flags & SESSION_REPLIES_OFF))
        *flags |= SESSION_SKIP_REPLY | SESSION_SKIP_NEXT_REPLY;
    return reply_ok(call);
}

static Replied switch_flag(Call *call, uint32_t flag) {
    if (arg_is(call, 2, "on")) call->session->flags |= flag;
    else if (arg_is(call, 2, "off")) call->session->flags &= ~flag;
    else return reply_error(call, ERR_SYNTAX);
    return reply_ok(call);
}

SUBCOMMAND(client, no_touch, .arity = 3, .flags = ABOUT_ITSELF, .acl = ACL_CONNECTION,
           .since = "7.2.0", .syntax = "<ON|OFF>",
           .summary = "Keeps the connection's commands from counting as uses of their keys.");

static Replied cmd_client_no_touch(Call *call) { return switch_flag(call, SESSION_NO_TOUCH); }

SUBCOMMAND(client, no_evict, .arity = 3, .flags = ABOUT_ITSELF | CMD_ADMIN, .acl = ACL_CONNECTION,
           .since = "7.0.0", .syntax = "<ON|OFF>",
           .summary = "Keeps the connection from being closed to free memory.");

static Replied cmd_client_no_evict(Call *call) { return switch_flag(call, SESSION_NO_EVICT); }
