// MULTI's queue and WATCH.
//
// Threads: A transaction is its session's own, except for `disturbed`, which whoever changes a
//          watched key sets under that key's lock.
#pragma once
#include "commands/call.h"
#include "commands/stored_args.h"

typedef struct Queued {
    const Command *command;
    size_t arg_count, key_count;
} Queued;

// See multi_atomic.h.
typedef enum {
    ATOMIC_NOT,
    ATOMIC_WAIVED, // The setting asks for it, but the transaction only administers the server.
    ATOMIC_BY_SETTING,
    ATOMIC_BY_REQUEST,
} Atomicity;

typedef struct Transaction {
    VECTOR(Queued) queue;
    StoredArgs stored;     // The arguments of all the queued commands, one after another.
    KeyRefs keys;          // Their keys, likewise.
    uint32_t flags;        // Every flag that some queued command has.
    uint32_t lacked_flags; // Every flag that some queued command lacks.
    bool spoiled;          // A command was refused while it was being queued.
    Atomicity atomicity;

    VECTOR(struct Watch *) watches;
    Table watched_names; // From the database's number and the key's name to the Watch.
    _Atomic bool disturbed;
} Transaction;

void transaction_free(Transaction *transaction); // It has ended. Null is allowed.

// Queues an admitted command, and replies.
void transaction_queue(Call *call);

// Drops the queue and the watches, whose keys are locked.
void transaction_end(Session *session, Executor *executor);

static inline size_t transaction_watch_count(const Session *session) {
    return session->transaction ? session->transaction->watches.count : 0;
}

static inline size_t transaction_memory(const Transaction *transaction) {
    return transaction->stored.bytes.capacity + transaction->stored.args.capacity * sizeof(Slice) +
           transaction->queue.capacity * sizeof(Queued) +
           transaction->keys.capacity * sizeof(KeyRef);
}

uint64_t transaction_watch_hash(const Transaction *transaction, size_t index);

// Tells those who watch a key that it has changed.
void transaction_signal(Executor *executor, const Key *key);

// Before a flush or a swap: disturbs those who watch, in `db`, a key that exists in `other_db`.
void transaction_signal_database(Executor *executor, uint32_t db, uint32_t other_db);
