// A connected socket that does not block, with or without TLS. Its user polls `fd`, always for
// input and for output as transport_wants_to_write says, and never sees the handshake.
//
// Threads:   One at a time.
// Invariant: Nothing that could be received waits inside it, so polling `fd` misses nothing.
#pragma once
#include <sys/types.h>

#include "base/buffer.h"

// The least room that a receiver offers: two TLS records.
constexpr size_t TRANSPORT_ROOM_MIN = 32 << 10;

typedef struct Transport {
    int fd;
    struct TlsStream *tls; // Null for a plain socket, which is just (Transport){.fd = fd}.
} Transport;

struct ssl_st;

// Puts TLS on a socket that was accepted, or on one that we connected, and takes over `ssl`. The
// second may come before the connection is established, and fails if `ssl` is null.
void transport_accept_tls(Transport *transport, struct ssl_st *ssl);
[[nodiscard]] bool transport_connect_tls(Transport *transport, struct ssl_st *ssl);

void transport_close(Transport *transport); // Leaves `fd` at -1, and then does nothing.

// As recv and send. With TLS, -1 with EAGAIN may come even after poll has reported the socket, and
// EPROTO says that TLS itself failed, which has been logged.
ssize_t transport_receive(Transport *transport, char *into, size_t room);
ssize_t transport_send(Transport *transport, Slice bytes);

// Whether transport_send has work once the socket has room. With TLS it may even if the caller has
// no bytes, and is then called with none.
bool transport_wants_to_write(const Transport *transport, bool has_bytes);

bool transport_is_shaking_hands(const Transport *transport);

// Appends the common name in the peer's verified certificate. False if there is none.
bool transport_peer_name(const Transport *transport, Buffer *out);

// Why OpenSSL failed in this thread. It empties the queue of errors.
const char *tls_take_error();
