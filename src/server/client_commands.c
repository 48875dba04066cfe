// The CLIENT subcommands that see sockets, or other clients.
#include "server/client_commands.h"

#include <inttypes.h>

#include "commands/acl.h"
#include "commands/handler.h"
#include "commands/pubsub.h"
#include "commands/tracking.h"
#include "commands/transaction.h"
#include "server/connection.h"
#include "server/repl_upstream.h"
#include "server/server.h"
#include "server/worker.h"

#define COMMAND_GROUP "connection"

enum {
    ANY_TIME = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE,
    ABOUT_OTHERS = ANY_TIME | CMD_ADMIN | CMD_EXCLUSIVE,
};

// Which clients a command is about. A zeroed one lets all through.
typedef struct Filter {
    int64_t id, min_age_seconds;
    const char *type;
    const Slice *address, *local_address;
    const User *user;
    const Session *skipped;
} Filter;

static Clients *clients_of(const Call *call) { return &call->executor->engine->server->clients; }

static const char *type_of(const Session *session) {
    if (session->flags & SESSION_UPSTREAM) return "master";
    if (session->flags & SESSION_REPLICA) return "replica";
    return session->flags & SESSION_SUBSCRIBED ? "pubsub" : "normal";
}

static bool has_address(const Connection *connection, bool local, const Slice *wanted) {
    if (!wanted) return true;
    Buffer address = {};
    connection_address(connection, local, &address);
    bool equal = slice_equal(buffer_slice(&address), *wanted);
    buffer_free(&address);
    return equal;
}

static bool passes(const Filter *filter, const Connection *connection) {
    const Session *session = &connection->session;
    return session != filter->skipped && (!filter->id || (uint64_t)filter->id == session->id) &&
           (!filter->type || strcmp(filter->type, type_of(session)) == 0) &&
           (!filter->user || filter->user == session->user) &&
           (!filter->min_age_seconds ||
            clock_seconds_since(connection->created_ms) >= filter->min_age_seconds) &&
           has_address(connection, false, filter->address) &&
           has_address(connection, true, filter->local_address);
}

// Acts on the clients that pass, and counts those for which `act` returns true.
static int64_t each_client(Call *call, const Filter *filter, bool (*act)(Call *, Connection *)) {
    Clients *clients = clients_of(call);
    int64_t count = 0;
    lock_acquire(&clients->lock);
    for (Connection *each = nullptr; (each = clients_next(clients, each));)
        count += passes(filter, each) && act(call, each);
    lock_release(&clients->lock);
    Connection link;
    if (upstream_as_client(replication_of(call->executor)->upstream, &link))
        count += passes(filter, &link) && act(call, &link);
    return count;
}

static bool arg_client_type(Call *call, size_t index, const char **type) {
    static const char *const types[] = {"normal", "pubsub", "master", "replica"};
    *type = arg_is(call, index, "slave") ? "replica" : nullptr;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (arg_is(call, index, types[i])) *type = types[i];
    return *type || refusef(call, "ERR Unknown client type '%.*s'", SLICE_PRINT(arg(call, index)));
}

static void describe_flags(const Connection *connection, Buffer *out) {
    const Session *session = &connection->session;
    size_t start = out->size;
    const Tracker *tracker = session->tracker;
    if (session->flags & SESSION_MONITOR) buffer_append_byte(out, 'O');
    if (session->flags & SESSION_REPLICA) buffer_append_byte(out, 'S');
    if (session->flags & SESSION_UPSTREAM) buffer_append_byte(out, 'M');
    if (session->flags & SESSION_SUBSCRIBED) buffer_append_byte(out, 'P');
    if (session->flags & SESSION_IN_MULTI) buffer_append_byte(out, 'x');
    if (connection_is_blocked(connection)) buffer_append_byte(out, 'b');
    if (tracker) buffer_append_byte(out, 't');
    if (tracker && tracker->redirect_is_broken) buffer_append_byte(out, 'R');
    if (tracker && tracker->modes & TRACK_BROADCAST) buffer_append_byte(out, 'B');
    if (session->transaction && session->transaction->disturbed) buffer_append_byte(out, 'd');
    if (connection->is_unix) buffer_append_byte(out, 'U');
    if (session->flags & SESSION_NO_EVICT) buffer_append_byte(out, 'e');
    if (session->flags & SESSION_NO_TOUCH) buffer_append_byte(out, 'T');
    if (out->size == start) buffer_append_byte(out, 'N');
}

static const char *or_empty(const char *text) { return text ? text : ""; }

void client_write_address(const Session *session, Buffer *out) {
    connection_address(CONTAINER_OF(session, Connection, session), false, out);
}

void client_describe(const Session *session, Buffer *out) {
    if (!session->id) return; // One of the server's own, with no connection.
    const Connection *connection = CONTAINER_OF(session, Connection, session);
    buffer_printf(out, "id=%" PRIu64 " addr=", session->id);
    connection_address(connection, false, out);
    buffer_printf(out, " laddr=");
    connection_address(connection, true, out);
    buffer_printf(
        out, " fd=%d name=%s age=%" PRId64 " idle=%" PRId64 " flags=", connection->transport.fd,
        or_empty(session->name), clock_seconds_since(connection->created_ms),
        clock_seconds_since(counter_get(&connection->active_ms)));
    describe_flags(connection, out);
    buffer_printf(out, " db=%u sub=%zu psub=%zu ssub=%zu multi=%ld watch=%zu", session->db,
                  table_count(pubsub_session_topics(session, TOPIC_CHANNEL)),
                  table_count(pubsub_session_topics(session, TOPIC_PATTERN)),
                  table_count(pubsub_session_topics(session, TOPIC_SHARD)),
                  session->flags & SESSION_IN_MULTI ? (long)session->transaction->queue.count : -1,
                  transaction_watch_count(session));
    int64_t input = counter_get(&connection->input_bytes);
    int64_t output = counter_get(&connection->output_bytes);
    int64_t queued = session->transaction ? (int64_t)session->transaction->stored.bytes.size : 0;
    buffer_printf(out,
                  " qbuf=%" PRId64 " qbuf-free=0 argv-mem=0 multi-mem=%" PRId64
                  " rbs=0 rbp=0 obl=0 oll=%d omem=%" PRId64 " omem-shared=0 omem-unshared=%" PRId64
                  " tot-mem=%" PRId64 " events=r%s",
                  input, queued, output > 0, output, output,
                  input + output + queued + (int64_t)sizeof *connection, output ? "w" : "");
    buffer_printf(out, " cmd=%s user=%s redir=%" PRId64 " resp=%d lib-name=%s lib-ver=%s",
                  session->last_command ? session->last_command->full_name.data : "NULL",
                  session->user ? session->user->name.data : "(superuser)",
                  tracking_redirect_of(session), session->resp3 ? 3 : 2,
                  or_empty(session->library_name), or_empty(session->library_version));
    buffer_printf(out,
                  " io-thread=%u tot-net-in=%" PRId64 " tot-net-out=%" PRId64 " tot-cmds=%" PRId64
                  " read-events=%" PRId64 "\n",
                  connection->worker ? connection->worker->range : 0,
                  counter_get(&connection->bytes_received), counter_get(&connection->bytes_sent),
                  session->commands, counter_get(&connection->reads));
}

// Adds the client's line to the executor's scratch.
static bool describe(Call *call, Connection *connection) {
    client_describe(&connection->session, &call->executor->scratch);
    return true;
}

SUBCOMMAND(client, info, .arity = 2, .flags = ANY_TIME, .acl = ACL_CONNECTION,
           .tips = "nondeterministic_output", .since = "6.2.0",
           .summary = "Describes this connection.");

static Replied cmd_client_info(Call *call) {
    call->executor->scratch.size = 0;
    client_describe(call->session, &call->executor->scratch);
    return reply_verbatim(call, buffer_slice(&call->executor->scratch));
}

SUBCOMMAND(client, list, .arity = -2, .flags = ABOUT_OTHERS, .acl = ACL_CONNECTION,
           .tips = "nondeterministic_output", .since = "2.4.0",
           .syntax = "[TYPE <NORMAL|MASTER|REPLICA|PUBSUB>] [ID client-id ...]",
           .summary = "Describes connections, one to a line.");

static Replied cmd_client_list(Call *call) {
    Filter filter = {};
    call->executor->scratch.size = 0;
    if (call->arg_count > 3 && arg_is(call, 2, "id")) {
        for (size_t i = 3; i < call->arg_count; i++) {
            if (!slice_to_int64(arg(call, i), &filter.id))
                return reply_error(call, "ERR Invalid client ID");
            if (filter.id) each_client(call, &filter, describe);
        }
    } else {
        bool has_type = call->arg_count == 4 && arg_is(call, 2, "type");
        if (!has_type && call->arg_count > 2) return reply_error(call, ERR_SYNTAX);
        if (has_type && !arg_client_type(call, 3, &filter.type)) return REPLIED;
        each_client(call, &filter, describe);
    }
    return reply_verbatim(call, buffer_slice(&call->executor->scratch));
}

bool client_kill(Call *call, Connection *connection) {
    if (&connection->session == call->session) {
        call->session->halted |= HALT_CLOSING;
        return true;
    }
    if (connection->session.flags & SESSION_UPSTREAM)
        return upstream_reconnect(replication_of(call->executor)->upstream);
    connection_kill(connection);
    session_abandon_wait(&connection->session, call->executor, nullptr);
    return true;
}

static bool parse_kill_filter(Call *call, size_t at, Filter *filter) {
    size_t value = at + 1;
    if (value == call->arg_count) return refuse(call, ERR_SYNTAX);
    if (arg_is(call, at, "id"))
        return arg_int64_between(call, value, 1, INT64_MAX,
                                 "ERR client-id should be greater than 0", &filter->id);
    if (arg_is(call, at, "type")) return arg_client_type(call, value, &filter->type);
    if (arg_is(call, at, "maxage")) {
        if (!slice_to_int64(arg(call, value), &filter->min_age_seconds))
            return refuse(call, "ERR maxage is not an integer or out of range");
        return filter->min_age_seconds > 0 || refuse(call, "ERR maxage should be greater than 0");
    }
    if (arg_is(call, at, "user")) {
        filter->user = acl_find_user(call->executor->engine->acl, arg(call, value));
        return filter->user ||
               refusef(call, "ERR No such user '%.*s'", SLICE_PRINT(arg(call, value)));
    }

    if (arg_is(call, at, "addr")) filter->address = &call->args[value];
    else if (arg_is(call, at, "laddr")) filter->local_address = &call->args[value];
    else if (arg_is(call, at, "skipme") && arg_is(call, value, "yes"))
        filter->skipped = call->session;
    else if (arg_is(call, at, "skipme") && arg_is(call, value, "no")) filter->skipped = nullptr;
    else return refuse(call, ERR_SYNTAX);
    return true;
}

SUBCOMMAND(client, kill, .arity = -3, .flags = ABOUT_OTHERS, .acl = ACL_CONNECTION,
           .since = "2.4.0",
           .syntax = "<ip:port|<ID client-id|TYPE <NORMAL|MASTER|REPLICA|PUBSUB>|USER username|"
                     "ADDR ip:port|LADDR ip:port|SKIPME <YES|NO>|MAXAGE maxage> ...>",
           .summary = "Closes the connections that pass every filter.");

static Replied cmd_client_kill(Call *call) {
    if (call->arg_count == 3) {
        bool found = each_client(call, &(Filter){.address = &call->args[2]}, client_kill);
        return found ? reply_ok(call) : reply_error(call, "ERR No such client");
    }
    Filter filter = {.skipped = call->session};
    for (size_t i = 2; i < call->arg_count; i += 2)
        if (!parse_kill_filter(call, i, &filter)) return REPLIED;
    return reply_int(call, each_client(call, &filter, client_kill));
}

static bool unblock(Call *call, Connection *connection) {
    const char *error = "UNBLOCKED client unblocked via CLIENT UNBLOCK";
    return session_abandon_wait(&connection->session, call->executor,
                                arg_is(call, 3, "error") ? error : nullptr);
}

SUBCOMMAND(client, unblock, .arity = -3, .flags = ABOUT_OTHERS, .acl = ACL_CONNECTION,
           .since = "5.0.0", .syntax = "client-id [TIMEOUT|ERROR]",
           .summary = "Ends another client's blocking command.");

static Replied cmd_client_unblock(Call *call) {
    if (call->arg_count > 4) return reply_subcommand_syntax(call);
    if (call->arg_count == 4 && !arg_is(call, 3, "timeout") && !arg_is(call, 3, "error"))
        return reply_error(call, "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    Filter filter = {};
    if (!arg_int64(call, 2, &filter.id)) return REPLIED;
    return reply_int(call, filter.id ? each_client(call, &filter, unblock) : 0);
}
