#include "cli/link.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/mem.h"
#include "cli/console.h"
#include "cli/tls.h"
#include "net/dial.h"
#include "resp/writer.h"

void link_init(ServerLink *link, const Options *options) {
    *link = (ServerLink){.options = options,
                         .exchange.transport.fd = -1,
                         .deadline_us = NEVER,
                         .database = options->database,
                         .protocol = options->protocol};
    if (options->user) link->user = mem_copy_text(slice_of(options->user));
    if (options->password) link->password = mem_copy_text(slice_of(options->password));
}

void link_free(ServerLink *link) {
    link_close(link);
    link_set_login(link, nullptr, nullptr);
}

void link_set_login(ServerLink *link, const Slice *user, const Slice *password) {
    mem_free(link->user);
    mem_free(link->password);
    link->user = user ? mem_copy_text(*user) : nullptr;
    link->password = password ? mem_copy_text(*password) : nullptr;
}

void link_describe(const ServerLink *link, Buffer *out) {
    const Options *options = link->options;
    if (options->socket_path) buffer_append(out, slice_of(options->socket_path));
    else if (strchr(options->host, ':'))
        buffer_printf(out, "[%s]:%" PRId64, options->host, options->port);
    else buffer_printf(out, "%s:%" PRId64, options->host, options->port);
}

void link_close(ServerLink *link) {
    exchange_close(&link->exchange);
    link->progress = (RespProgress){};
    link->ssl = nullptr;
    link->has_heard = link->expects_end = link->is_blocking = false;
}

static bool fail(ServerLink *link, const char *what, const char *reason, const char *advice) {
    if (!console_is_interrupted() && !link->expects_end) {
        Buffer address = {};
        link_describe(link, &address);
        console_note("%s %s: %s", what, buffer_text(&address), reason);
        buffer_free(&address);
        if (advice) console_note("%s", advice);
    }
    link_close(link);
    return false;
}

static bool await(const ServerLink *link, struct pollfd watched) {
    if (link->deadline_us == NEVER) return console_wait(&watched, 1, -1);
    int64_t left_us = link->deadline_us - clock_monotonic_us();
    return console_wait(&watched, 1, MAX(left_us, 0));
}

static bool await_connection(int fd, void *link) {
    return await(link, (struct pollfd){fd, POLLOUT, 0});
}

static const char *advice_on_dialling(const Options *options, int error) {
    if (options->socket_path && error == EACCES)
        return "Check the socket's owner, and the server's unixsocketperm.";
    if (options->socket_path) return "Is the server running, with this path as its unixsocket?";
    if (error == ENXIO) return "Check the host's name. A port goes after -p, and a URI after -u.";
    if (error != ECONNREFUSED) return "Check the address, and any firewall on the way.";
    return "Is the server running? Start ondol-server, or give its address with -h and -p.\n"
           "From another machine, it can be reached only at the addresses in its bind setting.";
}

static bool dial(ServerLink *link) {
    const Options *options = link->options;
    Transport *transport = &link->exchange.transport;
    const char *reason = "";
    transport->fd = options->socket_path ? dial_unix(options->socket_path, &reason)
                                         : dial_tcp(options->host, (int)options->port,
                                                    await_connection, link, &reason);
    if (transport->fd < 0)
        return fail(link, "Could not connect to", reason, advice_on_dialling(options, errno));
    if (!options->uses_tls) return true;
    link->ssl = tls_client_new(options);
    if (transport_connect_tls(transport, link->ssl)) return true;
    link_close(link);
    return false;
}

// A password is of no use to a server without one, but REDISCLI_AUTH may be meant for another.
static bool log_in(ServerLink *link) {
    if (link->user) LINK_SEND(link, SLICE("AUTH"), slice_of(link->user), slice_of(link->password));
    else LINK_SEND(link, SLICE("AUTH"), slice_of(link->password));
    Slice reply;
    if (!link_receive(link, &reply)) return false;
    RespItem item = resp_peek(reply);
    if (item.type != RESP_ERROR) return true;
    if (slice_starts_with(item.text, SLICE("ERR AUTH <password> called without"))) {
        console_note("Warning: the server asks for no password.");
        return true;
    }
    console_note("AUTH failed: %.*s", SLICE_PRINT(item.text));
    link_advise(item.text);
    link_close(link);
    return false;
}

// Each step is waited for, since a command must not run as another user or in another database.
static bool introduce(ServerLink *link) {
    Slice reply;
    if (link->password && !log_in(link)) return false;
    if (link->protocol == 3) {
        LINK_SEND(link, SLICE("HELLO"), SLICE("3"));
        if (!link_expect(link, "HELLO 3", &reply)) return false;
    }
    if (link->database != 0) {
        LINK_SEND(link, SLICE("SELECT"), slice_from_int64(&(Digits){}, link->database));
        if (!link_expect(link, "SELECT", &reply)) return false;
    }
    if (!link->options->client_name) return true;
    LINK_SEND(link, SLICE("CLIENT"), SLICE("SETNAME"), slice_of(link->options->client_name));
    return link_expect(link, "CLIENT SETNAME", &reply);
}

bool link_waits_for_login(const ServerLink *link) {
    return !link_is_open(link) && (link->password || link->protocol == 3 || link->database != 0 ||
                                   link->options->client_name);
}

static void set_blocking(ServerLink *link, bool is_blocking) {
    fcntl(link->exchange.transport.fd, F_SETFL, is_blocking ? 0 : O_NONBLOCK);
    link->is_blocking = is_blocking;
}

static bool advance(ServerLink *link) {
    if (link->is_blocking && link_watch(link).events == POLLIN) return link_step(link);
    if (link->is_blocking) set_blocking(link, false); // One send was not enough.
    if (await(link, link_watch(link))) return link_step(link);
    return fail(link, "No answer from", strerror(ETIMEDOUT), nullptr);
}

bool link_open(ServerLink *link) {
    if (link_is_open(link)) return true;
    int64_t timeout_us = link->options->connect_timeout_us;
    if (timeout_us > 0) link->deadline_us = clock_monotonic_us() + timeout_us;
    bool is_up = dial(link);
    while (is_up && transport_is_shaking_hands(&link->exchange.transport)) is_up = advance(link);
    is_up = is_up && introduce(link);
    link->deadline_us = NEVER;
    if (is_up && link->may_block) set_blocking(link, true);
    return is_up;
}

void link_send(ServerLink *link, const Slice *args, size_t count) {
    resp_request(&link->exchange.output, args, count);
}

struct pollfd link_watch(const ServerLink *link) {
    return (struct pollfd){link->exchange.transport.fd, exchange_events(&link->exchange), 0};
}

// For a connection that ends before any reply.
static const char *advice_on_silence(const ServerLink *link) {
    if (link->has_heard) return nullptr;
    if (!link->ssl) return "If this is the server's TLS port, add --tls.";
    if (tls_client_explain(link->ssl)) return nullptr;
    return link->options->cert_file
               ? "Check that this is the server's TLS port, and that it trusts --cert."
               : "Check that this is the server's TLS port. It may want --cert and --key.";
}

bool link_step(ServerLink *link) {
    if (exchange_step(&link->exchange)) return true;
    const char *reason = errno == 0        ? "the server closed it"
                         : errno == EPROTO ? "TLS failed"
                                           : strerror(errno);
    return fail(link, "Lost the connection to", reason,
                link->expects_end ? nullptr : advice_on_silence(link));
}

bool link_take(ServerLink *link, Slice *reply) {
    Slice unread = exchange_unread(&link->exchange);
    RespOutcome outcome = resp_scan(unread, &link->progress);
    if (outcome == RESP_PARTIAL) return false;
    if (outcome == RESP_INVALID)
        return fail(link, "Cannot read the answer of", "it is not in Redis's protocol",
                    link->has_heard ? nullptr
                                    : "Check the port. If it is the server's TLS port, add --tls.");
    *reply = slice_prefix(unread, link->progress.size);
    link->exchange.taken += reply->size;
    link->progress = (RespProgress){};
    link->has_heard = true;
    return true;
}

bool link_receive(ServerLink *link, Slice *reply) {
    while (!link_take(link, reply)) {
        if (!link_is_open(link)) return false;
        link_flush(link);
        console_flush();
        if (!advance(link)) return false;
    }
    return true;
}

bool link_expect(ServerLink *link, const char *what, Slice *reply) {
    RespItem item;
    do {
        if (!link_receive(link, reply)) return false;
        item = resp_peek(*reply);
    } while (item.type == RESP_PUSH);
    if (item.type != RESP_ERROR) return true;
    console_note("%s failed: %.*s", what, SLICE_PRINT(item.text));
    link_advise(item.text);
    link_close(link);
    return false;
}

void link_advise(Slice error) {
    if (slice_starts_with(error, SLICE("NOAUTH")))
        console_note(
            "The server wants a password: set REDISCLI_AUTH, add --askpass, or send AUTH.");
    if (slice_starts_with(error, SLICE("WRONGPASS")))
        console_note("Check the password and, unless it is the default user's, the name (--user).");
}
