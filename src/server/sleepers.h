// Clients that are suspended until the server has done something, such as a save.
//
// Threads: Under the exclusive gate.
#pragma once
#include "commands/call.h"

typedef struct Sleeper {
    Wait wait;
    Link link;
    Session *session;
    void (*on_timeout)(const struct Sleeper *sleeper, Executor *executor, RespWriter out);
    uint64_t position;     // In the journal.
    int64_t stream_offset; // The same place in the replication stream.
    int64_t wanted_logs, wanted_replicas;
} Sleeper;

// Suspends the call's session, as a copy of `sleeper` on the list. A timeout of 0 is none.
Replied sleeper_add(Link *list, Call *call, Sleeper sleeper, int64_t timeout_ms);
void sleeper_wake(Sleeper *sleeper, Slice reply); // Frees it.
void sleepers_wake_all(Link *list, Slice reply);
