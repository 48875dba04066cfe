// The connections of all workers, for counting, listing and finding them.
//
// Threads: `lock` guards everything here, and a listed connection is not freed while it is held.
//          It is taken after the gate and before a mailbox.
#pragma once
#include <stddef.h>

#include "base/link.h"
#include "base/lock.h"

struct Connection;

typedef struct Clients {
    Lock lock;
    Link all; // In order of arrival.
    size_t count;
    uint64_t last_id;
    int64_t received, rejected;
    _Atomic int64_t evicted;
    int64_t reserved_fds; // What the server needs for itself.
} Clients;

// Raises the process's limit on descriptors to suit maxclients, or else lowers that setting.
// Returns false, after logging why, if there is room for no client at all.
bool clients_init(Clients *clients, size_t worker_count);

// Gives the connection's session its id. Returns false if there are too many already.
bool clients_add(Clients *clients, struct Connection *connection);
void clients_remove(Clients *clients, struct Connection *connection);

// Steps through the connections that have not been killed, from null to null, under the lock.
struct Connection *clients_next(Clients *clients, const struct Connection *after);
