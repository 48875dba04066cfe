// What clients' buffers take, and the closing of the clients that take too much.
#pragma once
#include "server/connection.h"

// For the connection's worker, after each turn that did something for it. If it holds much, this
// may close it or others, largest first.
void client_memory_account(Connection *connection);

// False if its input is large, is full, and cannot be copied to a larger buffer within the limit.
bool client_memory_allows_input(const Connection *connection);

int64_t client_memory_total(struct Server *server);
