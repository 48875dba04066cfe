// What has been read of a snapshot, kept apart from the data until all of it is known to be sound.
//
// Threads: One executor's own. It takes the exclusive gate for short spells, unless that is held.
#pragma once
#include "persist/rdb_file.h"
#include "server/key_stage.h"

typedef struct SnapshotStage {
    Executor *executor;
    int64_t now_ms;  // Keys whose deadline is before this are left out.
    bool drops_keys; // For a trial, which cannot be installed.
    KeyStage *keys;
    VECTOR(Buffer) libraries; // Their texts.
    int64_t key_count, expired_count;
} SnapshotStage;

SnapshotStage snapshot_stage_start(Executor *executor, int64_t now_ms);
void snapshot_stage_free(SnapshotStage *stage);

// These fail the reader with whatever this server cannot take. The first comes to own a key's
// value. The second replaces the functions and fills the store, which has no keys.
void snapshot_stage_take(SnapshotStage *stage, const RdbRecord *record, RdbReader *reader);
void snapshot_stage_install(SnapshotStage *stage, RdbReader *reader);
