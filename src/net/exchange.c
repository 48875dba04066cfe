#include "net/exchange.h"

#include <errno.h>
#include <poll.h>

void exchange_close(Exchange *exchange) {
    transport_close(&exchange->transport);
    buffer_free(&exchange->output);
    buffer_free(&exchange->input);
    exchange->sent = exchange->taken = 0;
}

static bool wants_to_write(const Exchange *exchange) {
    return transport_wants_to_write(&exchange->transport, exchange->sent < exchange->output.size);
}

short exchange_events(const Exchange *exchange) {
    return wants_to_write(exchange) ? POLLIN | POLLOUT : POLLIN;
}

void exchange_send(Exchange *exchange) {
    if (!wants_to_write(exchange)) return;
    Slice unsent = slice_from(buffer_slice(&exchange->output), exchange->sent);
    ssize_t size = transport_send(&exchange->transport, unsent);
    if (size > 0) exchange->sent += (size_t)size;
    // Waiting until half has gone amortises moving the rest.
    if (exchange->sent <= exchange->output.size / 2) return;
    buffer_drop(&exchange->output, exchange->sent);
    exchange->sent = 0;
}

bool exchange_step(Exchange *exchange) {
    exchange_send(exchange);
    Buffer *input = &exchange->input;
    if (exchange->taken > 0) buffer_drop(input, exchange->taken);
    exchange->taken = 0;
    char *room = buffer_reserve(input, 2 * TRANSPORT_ROOM_MIN);
    ssize_t size = transport_receive(&exchange->transport, room, input->capacity - input->size);
    if (size > 0) input->size += (size_t)size;
    if (size == 0) errno = 0;
    return size > 0 || errno == EAGAIN || errno == EINTR;
}
