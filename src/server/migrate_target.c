#include "server/migrate_target.h"

#include <poll.h>

#include "base/mem.h"
#include "base/number.h"
#include "net/dial.h"
#include "server/tls.h"

constexpr int REPLY_MAX = 64 << 10;
constexpr int POLL_MAX_MS = 100;

static bool await(const Target *target, int fd, short events) {
    for (int left_ms = target->timeout_ms; left_ms > 0 && !*target->gives_up;
         left_ms -= POLL_MAX_MS)
        if (poll(&(struct pollfd){fd, events, 0}, 1, MIN(left_ms, POLL_MAX_MS)) > 0) return true;
    return false;
}

static bool await_connection(int fd, void *target) { return await(target, fd, POLLOUT); }

bool target_connect(Target *target, Slice host, Slice port) {
    Transport *transport = &target->exchange.transport;
    char *host_text = mem_copy_text(host);
    uint64_t number;
    if (slice_to_uint64(port, &number) && number <= UINT16_MAX)
        transport->fd =
            dial_tcp(host_text, (int)number, await_connection, target, &(const char *){});
    mem_free(host_text);
    if (transport->fd >= 0 &&
        (!tls_for_migration() || transport_connect_tls(transport, tls_new(TLS_CONNECTS))))
        return true;
    buffer_printf(&target->error, "IOERR error or timeout connecting to the client");
    return false;
}

// Each reply is one line, which lasts until the next is read.
static bool read_line(Target *target, Slice *line) {
    for (Exchange *exchange = &target->exchange;;) {
        Slice unread = exchange_unread(exchange);
        const char *end = memmem(unread.data, unread.size, "\r\n", 2);
        if (end) {
            *line = slice_prefix(unread, (size_t)(end - unread.data));
            exchange->taken += line->size + 2;
            return true;
        }
        if (unread.size > REPLY_MAX ||
            !await(target, exchange->transport.fd, exchange_events(exchange)) ||
            !exchange_step(exchange))
            return false;
    }
}

bool target_expect_ok(Target *target) {
    Slice line = {};
    target->is_lost = target->is_lost || !read_line(target, &line);
    if (!target->is_lost && slice_starts_with(line, SLICE("+"))) return true;
    if (target->error.size > 0) return false;
    if (target->is_lost)
        buffer_printf(&target->error, "IOERR error or timeout reading to target instance");
    else
        buffer_printf(&target->error, "ERR Target instance replied with error: %.*s",
                      SLICE_PRINT(slice_from(line, line.size > 0)));
    return false;
}
