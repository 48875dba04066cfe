// The keyspace as it was at one instant, written out while commands go on changing it.
//
// The keys of each table fall into classes by the low bits of their hash, about a bucket to a
// class, and each class is saved exactly once: by a thread that walks them all, or else by the
// first command that is about to change one of its keys. Classes are fixed when a table is first
// touched, so its splits and merges do not matter.
//
// Invariants: 1. No key of a class that is still unsaved has changed since the instant.
//             2. A large value is not encoded under a lock: it is pinned and queued.
//             3. What waits to be written is bounded, by parking writers. Nobody waits for the
//                disk with a lock, so one script may pass the bound by what it changes.
#pragma once
#include "persist/rdb_output.h"
#include "store/access.h"

typedef struct Snapshot Snapshot;

// Fixes the instant, under the exclusive gate. There is one snapshot at a time, and snapshot_write
// must follow without needing the gate first. Keys are written with the options of `style`.
// `unpark` is called when the writers that store_prepare_change has turned away should try again.
Snapshot *snapshot_begin(Access *access, const RdbWriter *style, void (*unpark)(void *),
                         void *context);

// Writes the keys and frees the snapshot. `walker` is an Access outside the gate, which is used on
// another thread. It gives up early if the output fails or is null, or once `*cancelled` is set.
void snapshot_write(Snapshot *snapshot, Access *walker, RdbOutput *output,
                    const _Atomic bool *cancelled);

// The same for a caller that keeps the exclusive gate throughout.
void snapshot_write_now(Access *access, RdbWriter *writer);
