#include "server/repl_wire.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "net/dial.h"
#include "resp/request.h"
#include "resp/writer.h"
#include "server/replication.h"
#include "server/tls.h"

constexpr int RECEIVE_BYTES = 256 << 10;
constexpr int PATIENCE_MS = 1000;

bool wire_fail(Wire *wire, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    wire->error.size = 0;
    buffer_vprintf(&wire->error, format, arguments);
    va_end(arguments);
    return false;
}

// Sets `*is_ready` if the socket is, within `patience_ms`.
static bool await(Wire *wire, short events, int patience_ms, bool *is_ready) {
    struct pollfd watched[] = {{wire->transport.fd, events, 0}, {wire->bell, POLLIN, 0}};
    poll(watched, COUNT_OF(watched), patience_ms);
    *is_ready = watched[0].revents;
    if (watched[1].revents) return wire_fail(wire, "it was called off");
    return *is_ready ||
           clock_monotonic_ms() - counter_get(wire->heard_ms) <= replication_timeout_ms() ||
           wire_fail(wire, "the primary has been silent for repl-timeout");
}

static bool await_room(Wire *wire) {
    for (bool is_ready = false; !is_ready;)
        if (!await(wire, POLLOUT, PATIENCE_MS, &is_ready)) return false;
    return true;
}

static bool await_connection(int fd, void *context) {
    Wire *wire = context;
    wire->transport = (Transport){.fd = fd};
    counter_set(wire->heard_ms, clock_monotonic_ms());
    return await_room(wire);
}

bool wire_connect(Wire *wire, const char *host, int port, bool uses_tls) {
    const char *reason = "";
    wire->transport = (Transport){.fd = dial_tcp(host, port, await_connection, wire, &reason)};
    if (wire->transport.fd < 0) return wire_fail(wire, "%s", reason);
    counter_set(wire->heard_ms, clock_monotonic_ms());
    return !uses_tls || transport_connect_tls(&wire->transport, tls_new(TLS_CONNECTS)) ||
           wire_fail(wire, "TLS is not set up");
}

void wire_close(Wire *wire) {
    transport_close(&wire->transport);
    buffer_free(&wire->input);
    buffer_free(&wire->line);
    buffer_free(&wire->error);
}

static bool is_passing() { return errno == EAGAIN || errno == EINTR; }

bool wire_receive(Wire *wire, int patience_ms) {
    Transport *transport = &wire->transport;
    bool has_output = transport_wants_to_write(transport, false), is_ready;
    if (!await(wire, has_output ? POLLIN | POLLOUT : POLLIN, patience_ms, &is_ready)) return false;
    if (!is_ready) return true;
    if (has_output && transport_send(transport, SLICE("")) < 0 && !is_passing())
        return wire_fail(wire, "%s", strerror(errno));
    char *end = buffer_reserve(&wire->input, RECEIVE_BYTES);
    ssize_t size = transport_receive(transport, end, RECEIVE_BYTES);
    if (size == 0) return wire_fail(wire, "the primary closed the connection");
    if (size < 0) return is_passing() || wire_fail(wire, "%s", strerror(errno));
    wire->input.size += (size_t)size;
    counter_add(&wire->bytes_received, size);
    counter_add(&wire->reads, 1);
    counter_set(wire->heard_ms, clock_monotonic_ms());
    return true;
}

bool wire_send(Wire *wire, const Slice *args, size_t count) {
    Buffer request = {};
    resp_request(&request, args, count);
    bool is_sound = true;
    for (Slice rest = buffer_slice(&request); is_sound && rest.size > 0;) {
        ssize_t size = transport_send(&wire->transport, rest);
        if (size > 0) rest = slice_from(rest, (size_t)size);
        else if (size < 0 && !is_passing()) is_sound = wire_fail(wire, "%s", strerror(errno));
        else if (transport_wants_to_write(&wire->transport, true)) is_sound = await_room(wire);
        else is_sound = wire_receive(wire, PATIENCE_MS); // TLS is waiting for the primary.
    }
    counter_add(&wire->bytes_sent, (int64_t)request.size);
    buffer_free(&request);
    return is_sound;
}

bool wire_read_line(Wire *wire, Slice *line) {
    for (wire->line.size = 0; wire->line.size == 0;) {
        Slice input = buffer_slice(&wire->input);
        const char *end = memchr(input.data, '\n', input.size);
        if (end) {
            size_t size = (size_t)(end - input.data);
            buffer_append(&wire->line, slice_prefix(input, size - (size > 0 && end[-1] == '\r')));
            buffer_drop(&wire->input, size + 1);
        } else if (input.size > REQUEST_LINE_MAX) {
            return wire_fail(wire, "the answer is not in Redis's protocol");
        } else if (!wire_receive(wire, PATIENCE_MS)) {
            return false;
        }
    }
    *line = buffer_slice(&wire->line);
    return true;
}
