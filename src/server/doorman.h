// What happens to a connection before its first request: protected mode, and its first user.
#pragma once
#include "server/connection.h"

// For one that has just been accepted, and that no other thread knows yet.
void doorman_greet(Connection *connection);

// For one that has just finished its TLS handshake. On its own worker, outside the gate.
void doorman_end_handshake(Connection *connection);

bool doorman_is_local(const Connection *connection); // Over loopback or a Unix socket.
