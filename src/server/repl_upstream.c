#include "server/repl_upstream.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/check.h"
#include "base/heap.h"
#include "base/log.h"
#include "base/number.h"
#include "base/setting.h"
#include "base/thread.h"
#include "server/persistence.h"
#include "server/server.h"
#include "server/tls.h"

constexpr int FIRST_RETRY_MS = 20;
constexpr int RETRY_MAX_MS = 1000;

// It is shown in INFO between commas, and written to configuration files.
bool upstream_host_is_valid(Slice host) {
    for (size_t i = 0; i < host.size; i++)
        if (host.data[i] <= ' ' || host.data[i] > '~' || strchr(",\"'\\", host.data[i]))
            return false;
    return host.size > 0 && host.size <= UINT8_MAX;
}

static bool split_address(Slice text, Slice *host, int64_t *port) {
    const char *space = memchr(text.data, ' ', text.size);
    if (!space) return false;
    *host = slice_prefix(text, (size_t)(space - text.data));
    return upstream_host_is_valid(*host) &&
           slice_to_int64(slice_from(text, host->size + 1), port) && *port >= 0 &&
           *port <= UINT16_MAX;
}

static bool parse_address(Slice text, SettingValue *value, Buffer *error) {
    bool is_none = text.size == 0 || slice_is(text, "no one");
    if (!is_none && !split_address(text, &(Slice){}, &(int64_t){})) {
        buffer_printf(error, "must be a host and a port, or NO ONE");
        return false;
    }
    setting_store_text(value, is_none ? SLICE("") : text);
    return true;
}

static bool parse_host(Slice text, SettingValue *value, Buffer *error) {
    bool is_valid = text.size == 0 || upstream_host_is_valid(text);
    if (is_valid) setting_store_text(value, text);
    else buffer_printf(error, "must be an address or a host name");
    return is_valid;
}

// REPLICAOF changes it, so unlike other fixed settings it is read only under the gate.
SETTING(address, .name = "replicaof", .alias = "slaveof", .kind = SETTING_WORDS, .initial = "",
        .flags = SETTING_FIXED, .parse = parse_address,
        .summary = "The host and port of the primary that this server is a replica of.");
SETTING(password, .name = "masterauth", .alias = "primaryauth", .kind = SETTING_TEXT, .initial = "",
        .flags = SETTING_SECRET, .summary = "The password that a replica gives its primary.");
SETTING(user, .name = "masteruser", .alias = "primaryuser", .kind = SETTING_TEXT, .initial = "",
        .flags = SETTING_SECRET, .summary = "The user as whom a replica logs in to its primary.");
SETTING(announced_host, .name = "replica-announce-ip", .alias = "slave-announce-ip",
        .kind = SETTING_TEXT, .initial = "", .parse = parse_host,
        .summary = "The address under which the primary lists this replica.");
SETTING(announced_port, .name = "replica-announce-port", .alias = "slave-announce-port",
        .kind = SETTING_INTEGER, .initial = "0", .min = 0, .max = UINT16_MAX,
        .summary = "The port under which the primary lists this replica; 0 is its own.");

// ---- One attempt

// What it needs of the state under the gate.
typedef struct Attempt {
    char *host, *user, *password, *own_host;
    int port, own_port;
    bool uses_tls, hands_over;
    StreamPosition position;
} Attempt;

static char *copy_setting(const SettingValue *value) {
    return mem_copy_text(slice_of(setting_text(value)));
}

static Attempt attempt_make(const Upstream *upstream) {
    int own_port = (int)setting_number(&announced_port);
    if (!own_port)
        own_port = tls_for_replication() && tls_port() ? tls_port() : listener_tcp_port();
    return (Attempt){.host = mem_copy_text(slice_of(upstream->host)),
                     .user = copy_setting(&user),
                     .password = copy_setting(&password),
                     .own_host = copy_setting(&announced_host),
                     .port = upstream->port,
                     .own_port = own_port,
                     .uses_tls = tls_for_replication(),
                     .hands_over = upstream->replication->failover.state == FAILOVER_SWITCHING,
                     .position = replication_position(upstream->replication)};
}

static void attempt_free(Attempt *attempt) {
    mem_free(attempt->host);
    mem_free(attempt->user);
    mem_free(attempt->password);
    mem_free(attempt->own_host);
}

bool upstream_enter(Upstream *upstream) {
    executor_enter_exclusive(upstream->executor);
    if (!upstream->is_called_off && !(upstream->executor->engine->obstacles & OBSTACLE_STOPPING))
        return true;
    executor_leave(upstream->executor);
    return wire_fail(&upstream->wire, "it was called off");
}

static void set_state(Upstream *upstream, UpstreamState state) {
    if (upstream->state == UPSTREAM_CONNECTED) upstream->down_since_ms = clock_monotonic_ms();
    upstream->state = state;
    if (state != UPSTREAM_CONNECTED) return;
    Clients *clients = &upstream->executor->engine->server->clients;
    lock_acquire(&clients->lock);
    upstream->client_id = ++clients->last_id;
    lock_release(&clients->lock);
    upstream->up_since_ms = clock_monotonic_ms();
}

void upstream_leave_as(Upstream *upstream, UpstreamState state) {
    set_state(upstream, state);
    replication_review(upstream->replication);
    executor_leave(upstream->executor);
}

static bool log_in(Wire *wire, const Attempt *attempt) {
    if (!attempt->password[0]) return true;
    Slice secret = slice_of(attempt->password), reply;
    bool is_sent = attempt->user[0]
                       ? WIRE_SEND(wire, SLICE("AUTH"), slice_of(attempt->user), secret)
                       : WIRE_SEND(wire, SLICE("AUTH"), secret);
    if (!is_sent || !wire_read_line(wire, &reply)) return false;
    if (reply.data[0] == '+') return true;
    // An error for an unknown command would quote the password.
    bool may_quote = memmem(reply.data, reply.size, "unknown command", strlen("unknown command"));
    if (may_quote) reply = SLICE("it has no AUTH");
    return wire_fail(wire, "masterauth was refused: %.*s", SLICE_PRINT(reply));
}

// A primary that does not know an option refuses it, and that is no harm.
static bool tell(Wire *wire, const char *option, Slice value) {
    return WIRE_SEND(wire, SLICE("REPLCONF"), slice_of(option), value) &&
           wire_read_line(wire, &(Slice){});
}

// Valkey sends field deadlines only to a replica that gives its version as 9 or later.
static bool introduce(Wire *wire, const Attempt *attempt) {
    return tell(wire, "listening-port", slice_from_int64(&(Digits){}, attempt->own_port)) &&
           (!attempt->own_host[0] || tell(wire, "ip-address", slice_of(attempt->own_host))) &&
           tell(wire, "capa", SLICE("eof")) && tell(wire, "capa", SLICE("psync2")) &&
           tell(wire, "capa", SLICE("ondol")) && tell(wire, "version", SLICE("9.1.0"));
}

static bool ask_for_stream(Wire *wire, const Attempt *attempt, Slice *reply) {
    const StreamPosition *position = &attempt->position;
    bool has_past = position->id.text[0];
    Digits digits;
    Slice request[] = {SLICE("PSYNC"), has_past ? slice_of(position->id.text) : SLICE("?"),
                       slice_from_int64(&digits, has_past ? position->offset + 1 : -1),
                       SLICE("FAILOVER")};
    return wire_send(wire, request, attempt->hands_over ? 4 : 3) && wire_read_line(wire, reply);
}

static bool parse_full_resync(Slice reply, StreamPosition *position) {
    Slice word = SLICE("+FULLRESYNC ");
    if (!slice_starts_with(reply, word) || reply.size <= word.size + HISTORY_ID_SIZE) return false;
    Slice rest = slice_from(reply, word.size);
    return history_id_parse(slice_prefix(rest, HISTORY_ID_SIZE), &position->id) &&
           slice_to_int64(slice_from(rest, HISTORY_ID_SIZE + 1), &position->offset) &&
           position->offset >= 0 && position->offset <= INT64_MAX / 2;
}

static bool synchronise(Upstream *upstream, const Attempt *attempt) {
    Slice reply, word = SLICE("+CONTINUE");
    StreamPosition position = {};
    if (!ask_for_stream(&upstream->wire, attempt, &reply)) return false;
    bool continues = attempt->position.id.text[0] && slice_starts_with(reply, word);
    if (!continues && !parse_full_resync(reply, &position))
        return wire_fail(&upstream->wire, "PSYNC got: %.*s", SLICE_PRINT(reply));
    if (!upstream_enter(upstream)) return false;
    failover_end(upstream->replication, upstream->executor, nullptr);
    if (continues && reply.size > word.size &&
        history_id_parse(slice_from(reply, word.size + 1), &position.id))
        replication_continue_as(upstream->replication, &position.id);
    log_notice("Replicating %s:%d, %s", attempt->host, attempt->port,
               continues ? "from where we were" : "from a snapshot");
    upstream_leave_as(upstream, continues ? UPSTREAM_CONNECTED : UPSTREAM_RECEIVING);
    return continues || upstream_receive_snapshot(upstream, position);
}

// Entered and left with the exclusive gate. Returns whether the link was up for a time.
static bool make_attempt(Upstream *upstream) {
    Wire *wire = &upstream->wire;
    Attempt attempt = attempt_make(upstream);
    *wire = (Wire){.transport.fd = -1, .bell = upstream->bell, .heard_ms = &upstream->heard_ms};
    upstream_leave_as(upstream, UPSTREAM_CONNECTING);
    bool is_up = wire_connect(wire, attempt.host, attempt.port, attempt.uses_tls) &&
                 log_in(wire, &attempt) && introduce(wire, &attempt) &&
                 synchronise(upstream, &attempt);
    if (is_up) upstream_apply_stream(upstream);

    executor_enter_exclusive(upstream->executor);
    if (!upstream->is_called_off) {
        log_warning("%s %s:%d: %s", is_up ? "Lost the link to" : "Cannot replicate", attempt.host,
                    attempt.port, buffer_text(&wire->error));
        set_state(upstream, UPSTREAM_DOWN);
        failover_end(upstream->replication, upstream->executor, "the replica did not take over");
        replication_review(upstream->replication);
    }
    wire_close(wire);
    attempt_free(&attempt);
    return is_up;
}

// ---- The thread

static void *run(void *argument) {
    Upstream *upstream = argument;
    heap_attach_thread();
    int retry_ms = FIRST_RETRY_MS;
    executor_enter_exclusive(upstream->executor);
    while (!upstream->is_stopping) {
        if (upstream->is_called_off) retry_ms = FIRST_RETRY_MS;
        upstream->is_called_off = false;
        eventfd_read(upstream->bell, &(eventfd_t){});
        if (upstream->host && !(upstream->executor->engine->obstacles & OBSTACLE_STOPPING))
            retry_ms = make_attempt(upstream) ? FIRST_RETRY_MS : MIN(2 * retry_ms, RETRY_MAX_MS);
        int pause_ms = upstream->host ? retry_ms : -1;
        executor_leave(upstream->executor);
        poll(&(struct pollfd){upstream->bell, POLLIN, 0}, 1, pause_ms);
        executor_enter_exclusive(upstream->executor);
    }
    executor_leave(upstream->executor);
    return nullptr;
}

// While it loads, the thread leaves the socket alone, and the primary must not take us for dead.
void upstream_tick(Upstream *upstream) {
    if (upstream->state == UPSTREAM_LOADING) transport_send(&upstream->wire.transport, SLICE("\n"));
    if (!upstream->host || upstream->has_thread || upstream->is_stopping) return;
    upstream->has_thread = true;
    upstream->thread = thread_start("replica-link", run, upstream);
}

static void call_off(Upstream *upstream) {
    upstream->is_called_off = true;
    eventfd_write(upstream->bell, 1);
}

static void set_address(Upstream *upstream, Slice host, int port) {
    mem_free(upstream->host);
    upstream->host = host.size ? mem_copy_text(host) : nullptr;
    upstream->port = port;
    upstream->state = host.size ? UPSTREAM_DOWN : UPSTREAM_NONE;
    upstream->down_since_ms = 0;
}

void upstream_point_at(Upstream *upstream, Slice host, int port) {
    Buffer text = {};
    if (host.size) buffer_printf(&text, "%.*s %d", SLICE_PRINT(host), port);
    setting_store_text(&address, buffer_slice(&text));
    buffer_free(&text);
    set_address(upstream, host, port);
    call_off(upstream);
    upstream_tick(upstream);
}

bool upstream_reconnect(Upstream *upstream) {
    if (upstream->state != UPSTREAM_CONNECTED) return false;
    call_off(upstream);
    set_state(upstream, UPSTREAM_DOWN);
    replication_review(upstream->replication);
    return true;
}

Upstream *upstream_new(Replication *replication) {
    Upstream *upstream = mem_zalloc(sizeof *upstream);
    upstream->replication = replication;
    upstream->executor = executor_new(replication->engine);
    upstream->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    ASSERT(upstream->bell >= 0);
    Slice host;
    int64_t port;
    if (split_address(slice_of(setting_text(&address)), &host, &port))
        set_address(upstream, host, (int)port);
    return upstream;
}

void upstream_stop(Upstream *upstream) {
    Server *server = upstream->replication->engine->server;
    access_enter_exclusive(server->access);
    upstream->is_stopping = true;
    server->persistence->progress.is_cancelled = true;
    call_off(upstream);
    access_leave(server->access);
    if (upstream->has_thread) pthread_join(upstream->thread, nullptr);
}

void upstream_free(Upstream *upstream) {
    close(upstream->bell);
    mem_free(upstream->host);
    mem_free(upstream);
}
