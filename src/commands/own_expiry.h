// The deadlines that a replica's own clients have set. Its primary knows nothing of those keys and
// will never delete them, so the replica does.
//
// Threads: Any. The first worker runs the expiry, under the exclusive gate.
#pragma once
#include "commands/call.h"

typedef struct OwnExpiry OwnExpiry;

OwnExpiry *own_expiry_new();
void own_expiry_free(OwnExpiry *own);
void own_expiry_clear(OwnExpiry *own); // Under the exclusive gate.

// For a key of a replica whose deadline has changed, before it is committed. A deadline that comes
// from the primary makes the key the primary's again.
void own_expiry_note(const Call *call, const Key *key);

int64_t own_expiry_next_ms(const OwnExpiry *own); // In Unix milliseconds, or NEVER.
void own_expiry_run(Executor *executor);          // Does a short spell of work. Outside the gate.
