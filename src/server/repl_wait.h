// Waiting for replicas, in WAIT and WAITAOF. A client waits for every write so far, which includes
// its own, so that no command has to note where its client's last write was.
//
// Threads: Under the exclusive gate.
#pragma once
#include "commands/call.h"
#include "server/replication.h"

// The offset that a replica must have reached to have every write before this call.
int64_t wait_offset(Call *call);
void wait_ask_for_acks(Replication *replication, int64_t offset);
void wait_wake_acknowledged(Replication *replication);
