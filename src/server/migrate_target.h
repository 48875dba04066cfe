// The connection to the server that MIGRATE moves keys to. Every function may wait for it.
#pragma once
#include "net/exchange.h"

typedef struct Target {
    Exchange exchange; // Requests are appended to its output, and go while a reply is awaited.
    int timeout_ms;    // For each wait.
    const _Atomic bool *gives_up;
    bool is_lost;
    Buffer error; // The first, as the client is to get it.
} Target;

[[nodiscard]] bool target_connect(Target *target, Slice host, Slice port);
[[nodiscard]] bool target_expect_ok(Target *target); // Takes the next reply.
