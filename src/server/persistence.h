// Keeps the data on the disk, from loading at start-up to the last save.
//
// Threads: A thread of its own, the keeper, loads the data and then gives the Saver a turn whenever
//          there is cause, and each second.
#pragma once
#include "base/bell.h"
#include "server/data_folder.h"
#include "server/loading.h"
#include "server/saver.h"
#include "server/stop_options.h"

typedef struct Persistence {
    Saver saver;
    Journal *journal;
    Executor *executor; // The keeper's, or while there is none, the main thread's.
    LoadProgress progress;
    Link awaiting_sync; // Sleepers, under the exclusive gate.

    Source source;
    bool is_source_loaded;
    pthread_t keeper;
    _Atomic bool keeper_stops;
    Bell bell;
} Persistence;

// Finds what there is to load. The workers' executors have been made, and do not run yet.
// Returns null after logging why the server cannot start.
Persistence *persistence_new(Engine *engine);

// Loads the data: before returning if there is little, and otherwise while clients get LOADING.
// If that fails the process ends, since a part of the data must never be served or saved.
void persistence_start(Persistence *persistence);

// Holds up all writes and makes the data safe. If it cannot, it lets them go on and returns false.
// For the main thread, outside the gate, as are the next two.
[[nodiscard]] bool persistence_prepare_to_stop(Persistence *persistence, StopOptions options);
void persistence_stop(Persistence *persistence); // Once the workers have.
void persistence_free(Persistence *persistence);

// Saves the dump and loads it in place of the data, under the exclusive gate.
[[nodiscard]] bool persistence_reload(Persistence *persistence, Executor *executor, Buffer *error);

// For a replica that loads its primary's data, under the exclusive gate. The first empties the
// keyspace and has clients get LOADING, or returns false while a snapshot has yet to end. The old
// data's files stay until the log has been started anew.
[[nodiscard]] bool persistence_begin_replacing(Persistence *persistence, Executor *executor);
void persistence_end_replacing(Persistence *persistence, Executor *executor, bool is_whole);

// In wait_for_log.c: wakes the clients in WAITAOF whose writes are on the disk.
void persistence_wake_synced(Persistence *persistence, Executor *executor);
