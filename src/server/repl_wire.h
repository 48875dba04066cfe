// A replica's socket to its primary, for a thread that may wait on it.
//
// A function that returns false has put the reason in `error`. Every wait ends after repl-timeout
// of silence, and as soon as `bell` is readable.
#pragma once
#include "base/counter.h"
#include "net/transport.h"

typedef struct Wire {
    Transport transport;
    int bell;
    Counter *heard_ms; // When bytes last arrived, on the monotonic clock.
    Buffer input;      // What has arrived and has not been dropped.
    Buffer line, error;
    Counter bytes_received, bytes_sent, reads;
} Wire;

[[nodiscard]] bool wire_connect(Wire *wire, const char *host, int port, bool uses_tls);
void wire_close(Wire *wire); // Frees its buffers too.

[[nodiscard]] bool wire_send(Wire *wire, const Slice *args, size_t count);
#define WIRE_SEND(wire, ...)                      \
    wire_send(wire, (const Slice[]){__VA_ARGS__}, \
              sizeof((const Slice[]){__VA_ARGS__}) / sizeof(Slice))

// Adds to `input` what arrives within `patience_ms`, which may be nothing.
[[nodiscard]] bool wire_receive(Wire *wire, int patience_ms);

// Takes the next line that is not blank. It lasts until the next one is taken.
[[nodiscard]] bool wire_read_line(Wire *wire, Slice *line);

bool wire_fail(Wire *wire, const char *format, ...) PRINTF_LIKE(2, 3); // Returns false.
