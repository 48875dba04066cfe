// Carries the pieces of a snapshot from the threads that meet its keys to the one that writes them.
//
// Threads: Any may add, with any locks held. One takes, and needs no lock of the store to get on,
//          so it is always safe to wait for.
#pragma once
#include <pthread.h>

#include "base/buffer.h"
#include "base/link.h"
#include "base/transit.h"
#include "containers/entry.h"

// Either records that are ready for the file, or a key whose value is large and pinned.
typedef struct Piece {
    Link link;
    Buffer bytes; // The records, or the key's name.
    bool has_field_deadlines;
    Value value; // VALUE_NONE with records.
    int64_t deadline_ms;
    uint32_t db;
    size_t weight; // About how many bytes it comes to.
} Piece;

typedef struct SnapshotQueue {
    pthread_mutex_t mutex;
    pthread_cond_t added, drained;
    Link pieces;
    _Atomic size_t weight; // Of those pieces, and of the one being written.
    TransitShare records;
    bool is_closed;
} SnapshotQueue;

void snapshot_queue_init(SnapshotQueue *queue);
void snapshot_queue_destroy(SnapshotQueue *queue);

void snapshot_queue_add(SnapshotQueue *queue, Piece piece); // Never waits.
void snapshot_queue_close(SnapshotQueue *queue);
void snapshot_queue_await_below(SnapshotQueue *queue, size_t weight);

Piece *snapshot_queue_take(SnapshotQueue *queue); // Waits; null once it is closed and empty.
void snapshot_queue_finish(SnapshotQueue *queue, Piece *piece); // Frees it, but not its value.
