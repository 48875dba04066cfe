// Fills an empty keyspace from saved files, while the workers answer LOADING.
//
// A function that returns false has put the reason in `error`, and has left the keyspace with a
// part of the data, which must never be served.
#pragma once
#include "base/counter.h"
#include "commands/executor.h"
#include "persist/manifest.h"
#include "server/snapshot_stage.h"

// Written by the loading thread, and read by any.
typedef struct LoadProgress {
    Counter started_ms, total_bytes, loaded_bytes, keys, expired_keys;
    _Atomic bool is_cancelled;
} LoadProgress;

typedef struct Loader {
    Executor *executor; // Outside the gate, or for a dump alone, holding it exclusively.
    LoadProgress *progress;
    Buffer *error;
    uint64_t earlier_bytes; // In the files that are done.
    int64_t reported_ms;
    bool was_cancelled;
} Loader;

Loader loader_start(Executor *executor, LoadProgress *progress, uint64_t total_bytes,
                    Buffer *error);

// Leaves out the keys whose deadline is before `now_ms`.
[[nodiscard]] bool load_dump(Loader *loader, const char *path, int64_t now_ms);
[[nodiscard]] bool load_staged(Loader *loader, SnapshotStage *stage); // A whole snapshot.

// These keep expired keys, which a later command may have saved. A torn end is cut and set aside.
[[nodiscard]] bool load_log(Loader *loader, const Manifest *manifest);
[[nodiscard]] bool load_single_log(Loader *loader, const char *path);
