// What the CLIENT commands do to a connection, for other commands that need the same.
#pragma once
#include "commands/call.h"
#include "server/connection.h"

// Appends a session's line of CLIENT LIST. For its own thread, or under the exclusive gate.
void client_describe(const Session *session, Buffer *out);

void client_write_address(const Session *session, Buffer *out); // Of one with a connection.

// Under the exclusive gate and the Clients' lock. The caller's own connection still gets its reply.
bool client_kill(Call *call, Connection *connection);
