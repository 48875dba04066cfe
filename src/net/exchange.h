// The asking side of a connection. It sends and receives together, or else each side could wait for
// the other to read. Its user appends to `output`, polls, steps, and takes from what is unread.
#pragma once
#include "net/transport.h"

// Ready for use with only `transport` set.
typedef struct Exchange {
    Transport transport;
    Buffer output, input;
    size_t sent, taken; // The bytes at the start of each that are done with.
} Exchange;

void exchange_close(Exchange *exchange); // Frees its buffers too.

short exchange_events(const Exchange *exchange); // What to poll the socket for.

// Sends what the socket has room for. A failure shows in the next step, after any last words.
void exchange_send(Exchange *exchange);

// Sends, and receives what has arrived, which moves what is unread. False once the connection has
// ended: errno is then 0 if the peer closed it.
[[nodiscard]] bool exchange_step(Exchange *exchange);

static inline Slice exchange_unread(const Exchange *exchange) {
    return slice_from(buffer_slice(&exchange->input), exchange->taken);
}
