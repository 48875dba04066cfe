// FAILOVER: a primary holds its writes until a replica has them all, and then they change places.
//
// Threads: Under the exclusive gate.
#pragma once
#include "commands/executor.h"

struct Replication;

typedef enum {
    FAILOVER_NONE,
    FAILOVER_WAITING,  // For a replica to catch up.
    FAILOVER_SWITCHING // We are its replica, and it has yet to agree to lead.
} FailoverState;

typedef struct Failover {
    FailoverState state;
    char *host; // Null if any replica will do.
    int64_t port;
    int64_t deadline_ms; // On the monotonic clock, or NEVER.
    bool is_forced;      // At the deadline it goes ahead instead of giving up.
} Failover;

void failover_advance(struct Replication *replication, Executor *executor);

// Lets writes go on. With a reason for failure, as a primary. Does nothing if there is no failover.
void failover_end(struct Replication *replication, Executor *executor, const char *failure);
