// One thread's means of running commands.
//
// Threads:    Its thread's own, except for the mailbox. It changes `stats` only inside the gate, so
//             others may read and reset them under the exclusive gate.
// Invariants: 1. The time is read after locking, and stands still until the locks are released. It
//                goes back only as clock_step.h says.
//             2. Effects reach the journal before the locks are released.
#pragma once
#include "base/meter.h"
#include "commands/engine.h"
#include "commands/key_pool.h"
#include "commands/mailbox.h"
#include "store/due.h"
#include "store/usage.h"

typedef struct CommandStats {
    int64_t calls, rejected, failed;
    int64_t untimed_left;  // How many calls may go by before the next one is timed.
    struct Timing *timing; // See command_stats.h.
} CommandStats;

// The commands that run under one hold of locks, as observer.h sees them.
typedef struct Round {
    bool observes_all;
    int64_t start_ns, timed_ns; // The second is what its timed commands took.
    int64_t commands_before;
    size_t output_before;
} Round;

typedef struct Stats {
    int64_t commands, error_replies, changes;
    int64_t keyspace_hits, keyspace_misses, expired_keys, expired_subkeys, evicted_keys;
    int64_t parallel_scripts, repeated_scripts;
    int64_t denials[5]; // By DenialKind.
} Stats;

// A key that has changed while clients were blocked on it.
typedef struct ReadyKey {
    uint32_t db;
    Slice name; // Owned.
} ReadyKey;

// Where prefetching found a round's keys. More would push the first out of the cache unused.
typedef struct Guesses {
    uint64_t moves; // They are good while the Access's is still this.
    uint32_t db;
    size_t count;
    Guess items[UINT8_MAX + 1];
} Guesses;

struct Session;
// Messages in a row for one channel or pattern, which its subscribers will get in one piece.
typedef struct Outbox {
    const struct Topic *topic;
    Buffer bytes;
    VECTOR(size_t) starts;
} Outbox;

typedef struct Executor {
    // Other threads write the mailbox, so it shares its cache line only with what is rarely used.
    alignas(CACHE_LINE) Mailbox mailbox;
    Buffer subkeys; // Noted for the next notification; see notify.h.

    Engine *engine;
    Access *access;
    int64_t now_ms;
    int64_t tick_ns; // The same time, more finely.
    Round round;
    Usage usage;            // At that time.
    uint64_t memory_mark;   // See memory_limit.h.
    int64_t memory_balance; // The thread's, at its last check.
    Rng rng;
    struct Rollback *rollback; // Null outside atomic transactions and parallel scripts.
    Effects effects;
    Outbox outbox;
    Table broadcasts; // Changes that tracking has yet to send; see tracking_broadcast.
    VECTOR(ReadyKey) ready;
    size_t ready_served;
    Stats stats;
    CommandStats *command_stats; // By command id.
    Table error_counts;          // See error_stats.h.
    Meter command_rate;

    // Kept between uses, so that the common commands allocate nothing.
    KeyPool keys;
    KeyRefs planned_keys;
    PartitionList wanted;
    DueKeys due;
    Buffer scratch; // Any handler's, until it returns or runs another command.

    // Of a worker: runs what its other sessions have sent, without waiting for more. See busy.h.
    void (*serve_others)(struct Session *busy);

    struct LeaseTrial *lease_trial; // Mostly null; see lease.h.
    uint32_t expiry_cursor;
    Guesses guesses;
} Executor;

Executor *executor_new(Engine *engine); // The engine owns it.
void executor_free(Executor *executor);

// Zeroes what INFO shows. The count of changes, by which dumps are saved, goes on.
void executor_reset_stats(Executor *executor);

// Reads the clock. For whoever has just locked through `access`.
void executor_tick(Executor *executor);
void executor_enter_exclusive(Executor *executor);

// Ends a command, transaction or script, and serves the blocked clients that it made ready.
void executor_end_unit(Executor *executor);

// Journals, then releases every lock.
void executor_leave(Executor *executor);

static inline bool executor_is_journalled(const Executor *executor) {
    return executor->engine->journal.append != nullptr;
}

// Null unless the key was prefetched in this round and nothing has moved since.
static inline const Guess *executor_guess(const Executor *executor, uint32_t db,
                                          const KeyRef *key) {
    const Guesses *guesses = &executor->guesses;
    const Guess *guess = &guesses->items[key->guess];
    bool good = guesses->moves == executor->access->moves && guesses->db == db &&
                key->guess < guesses->count && guess->hash == key->hash;
    return good ? guess : nullptr;
}

// Gives a key's successors as long as it takes to write that key for their blocks to arrive.
static inline void executor_look_ahead(const Executor *executor, const KeyRef *key) {
    size_t ahead = key->guess + 2;
    if (ahead < executor->guesses.count) guess_prefetch_block(&executor->guesses.items[ahead]);
}
