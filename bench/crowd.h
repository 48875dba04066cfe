// The clients of one run, driven by one thread. Each sender has one batch in flight, and sends the
// next when it has every reply or, at a fixed rate, when its turn comes. Each subscriber expects a
// message for every command sent; of the consumers, one does.
//
// Ownership: a Crowd borrows its template and its cursor.
#pragma once
#include <signal.h>
#include <stddef.h>
#include <stdint.h>

#include "connection.h"
#include "template.h"

typedef struct Crowd Crowd;

typedef struct {
    Address address;
    size_t senders, subscribers, consumers;
    size_t pipeline;     // Commands in a batch; rounded down to whole repetitions, at least one.
    const char *channel; // Of the subscribers.
    char *consume;       // The blocking command that each consumer repeats.
    uint64_t rate;       // Commands per second, or 0 for as many as the server takes.
    uint64_t reconnect;  // Batches after which a sender takes a new connection, or 0.
    bool resp3;
} CrowdShape;

// Sending stops at whichever comes first.
typedef struct {
    uint64_t repetitions;
    uint64_t duration_ns;
    const volatile sig_atomic_t *stop;
} Bounds;

typedef struct {
    uint64_t repetitions, commands, nulls, reply_bytes;
    uint64_t elapsed_ns;
    uint64_t longest_wait_ns; // From sending a batch to its last reply.
    uint64_t p99_ns, p999_ns; // At a fixed rate, where waits count from when a batch was due.
} Tally;

Crowd *crowd_new(CrowdShape shape, const Template *template, Cursor *cursor);
void crowd_free(Crowd *crowd);

// Returns once every reply and message has arrived, so the server has nothing left to do.
Tally crowd_run(Crowd *crowd, Bounds bounds);
