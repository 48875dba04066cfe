// A thread with an event loop, the connections that it owns, and an executor for their commands.
//
// One turn of the loop reads and runs what has arrived, does what is due, and only then writes
// replies, so that everything a turn acknowledges can reach the log in one write.
#pragma once
#include <pthread.h>

#include "base/counter.h"
#include "commands/executor.h"
#include "containers/min_tree.h"
#include "resp/request.h"

// The most that is read from one connection, and about the most that it runs, in a turn.
constexpr int WORKER_READ_BYTES = 128 << 10;

// What a worker counts for INFO.
typedef enum {
    TRAFFIC_BYTES_IN,
    TRAFFIC_BYTES_OUT,
    TRAFFIC_READS,
    TRAFFIC_WRITES,
    TRAFFIC_TURNS,
    TRAFFIC_TURNS_US,
    TRAFFIC_INPUT_CUT_OFFS,
    TRAFFIC_OUTPUT_CUT_OFFS,
    TRAFFIC_KINDS,
} Traffic;

typedef struct Worker {
    struct Server *server;
    Executor *executor;
    uint32_t range; // Of partitions, whose keys it expires.
    pthread_t thread;
    int epoll_fd;
    int64_t turn_ms;              // When this turn began, on the monotonic clock.
    uint64_t inner_turns;         // Those that were run for others while a script was busy.
    int64_t swept_ms;             // When it last looked for idle clients.
    Meter traffic[TRAFFIC_KINDS]; // On the monotonic clock.

    // Lent to whichever connection is running.
    char *read_buffer;
    RequestBatch batch;

    VECTOR(struct Connection *) connections; // By slot.
    MinTree *timers;                         // By slot: when the connection's wait times out.
    Link runnable, due, parked;              // Through `in_queue`.
    Link touched;                            // Those that this turn did something for.

    // For other workers, which hand over the connections that they accept.
    Lock arrivals_lock;
    Link arrivals; // Through `in_queue`.
    _Atomic bool has_arrivals;
    _Atomic uint32_t load; // Connections, arrivals included.
} Worker;

static inline void worker_note(Worker *worker, Traffic kind, int64_t amount) {
    meter_add(&worker->traffic[kind], worker->turn_ms, amount);
}

Worker *worker_new(struct Server *server, uint32_t range);
// Has it accept clients at the server's listeners from `first` on. From any thread.
void worker_watch_listeners(const Worker *worker, size_t first);

void worker_start(Worker *worker);
void worker_stop(Worker *worker); // The server is stopping. Waits for the thread to end.
void worker_free(Worker *worker); // With its connections, once every worker has stopped.
