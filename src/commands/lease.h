// Leases: the right of one client to fill a missing key. A lease is an interest in the key's name,
// so it is no part of the data, and a write to a partition without any pays one comparison.
//
// Threads:    The executor holds the name's partition, or the exclusive gate where that is said.
// Invariants: 1. A key has at most one lease, and only while it is missing. So every write that
//                concerns a lease opens a missing key, and that is where leases are revoked.
//             2. A lease that has lapsed counts for nothing, though it may not have been freed yet.
#pragma once
#include "commands/call.h"

typedef struct Leases Leases;

Leases *leases_new();
void leases_free(Leases *leases, Executor *executor); // Outside the gate, once no thread runs.

// The milliseconds that the key's lease has left, or 0 if it has none.
int64_t lease_left_ms(const Call *call, const Key *key);

// For a missing key without a lease. Returns the token, or 0 if leases have no memory left.
int64_t lease_grant(Call *call, const Key *key, int64_t duration_ms);

// Whether that name in the session's database has a lease with this token. It opens no key.
bool lease_stands(const Call *call, Slice name, Slice token);

// A command that writes has opened this missing key. Unless it only reads that key, the lease ends
// and those who wait for it are woken.
void lease_note_write(Call *call, const Key *key);

// These need the exclusive gate.
void leases_revoke_database(Executor *executor, uint32_t db);
void leases_revoke_all(Executor *executor);

void leases_free_lapsed(Executor *executor); // Outside the gate.

// For a transaction that may roll back, with its locks held all the while. Ending without `keeps`
// puts back every lease that the executor has ended since the beginning, and ends those it granted.
void leases_begin_trial(Executor *executor);
void leases_end_trial(Executor *executor, bool keeps);
