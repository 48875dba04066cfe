// Commands that wait for a key.
//
// A handler that finds nothing for its client returns call_block. When one of the keys next
// changes, the thread that changed it runs the same handler again for each waiting client in turn,
// under the exclusive gate and after the whole command, transaction or script. If it calls
// call_block again then, the client keeps its place and its timeout.
//
// A handler that succeeds journals the command that does not block, such as LPOP.
#pragma once
#include "commands/call.h"

typedef struct BlockOn {
    size_t first_key, key_count; // Among the arguments.
    int64_t timeout_ms;          // 0 is for ever.
    // The handler runs again only while a key has this type, or else after any change to a key,
    // its deletion included. The second is for readers, who use nothing up.
    TypeId type;
    bool on_any_change;
    // Optional: as many arguments to run again with in place of the call's, as when "$" has been
    // resolved to an id.
    const Slice *args;
    // Optional: a Unix time at which to run again even if no key has changed.
    int64_t retry_at_ms;
    // Where nothing may wait, as in a transaction, the reply is a null rather than a null array.
    bool null_if_nested;
    // Optional: replies in place of either, and of a timeout. It opens no key.
    Replied (*give_up)(Call *call);
} BlockOn;

Replied call_block(Call *call, BlockOn on);

// Whether the run that has just ended left the command waiting for its keys.
bool call_has_blocked(const Call *call);

// Notes that a key has changed, if anyone is blocked on it.
void blocking_signal(Executor *executor, const Key *key);
void blocking_signal_database(Executor *executor, uint32_t db); // Under the exclusive gate.

// Whether a write to a key with this hash might wake someone. Its partition is held.
bool blocking_may_wake(const Access *access, uint64_t hash);

void blocking_serve(Executor *executor);

// When a `retry_at_ms` next comes, or NEVER. Retrying starts outside the gate.
int64_t blocking_next_retry_ms(const Executor *executor);
void blocking_retry(Executor *executor);
