// Who wants to hear when a key changes. An interest is in a name, whether or not such a key exists,
// and lives with that name's partition; a write to a partition without any pays one comparison.
//
// Ownership: An Interest is part of its owner's struct, and does not move while it is registered.
// Threads:   The Access holds the name's partition.
#pragma once
#include "store/access.h"

typedef enum {
    INTEREST_WATCH, // WATCH.
    INTEREST_POP,   // Blocked until there is something to take.
    INTEREST_READ,  // Blocked until the key changes in any way.
    INTEREST_LEASE, // About to fill the key, unless it is written first.
    INTEREST_KINDS,
} InterestKind;

typedef struct Interests {
    Table queues[INTEREST_KINDS]; // From name to InterestQueue.
    Table readers;                // From name to those who may have cached it; see tracking.h.
    bool is_in_all;               // Someone wants to hear of every name.
} Interests;

// Those with one kind of interest in one name, of any database, in order of arrival.
// It lasts as long as it has a member.
typedef struct InterestQueue {
    Link members;
    InterestKind kind;
    uint64_t hash;
    Slice name;
} InterestQueue;

typedef struct Interest {
    Link link;
    InterestQueue *queue;
    uint32_t db;
} Interest;

void interest_add(Access *access, Interest *interest, InterestKind kind, uint32_t db, Slice name);
void interest_remove(Access *access, Interest *interest);

// Null if nobody has an interest in any name of that hash's partition.
static inline const Interests *interests_near(const Access *access, uint64_t hash) {
    return access->store->partitions[store_partition_of(access->store, hash)].interests;
}

InterestQueue *interest_queue(const Access *access, InterestKind kind, Slice name, uint64_t hash);

// For those who use `readers`. Tidying follows a removal, and frees Interests that are empty.
Partition *interests_partition(const Access *access, uint64_t hash);
Interests *interests_make(Partition *partition);
void interests_tidy(Partition *partition);

void interests_set_in_all(Store *store, bool is_in_all); // Under the exclusive gate.

// Visits every queue of a kind, under the exclusive gate. `visit` adds and removes none.
void interest_each_queue(const Access *access, InterestKind kind,
                         void (*visit)(InterestQueue *queue, void *context), void *context);
