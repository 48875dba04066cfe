// The data folder, which is the working directory: its files, its lock, and which of the files
// hold the latest data.
#pragma once
#include "persist/manifest.h"
#include "persist/rdb_writer.h"
#include "server/repl_position.h"

const char *data_dump_path();
const char *data_single_log_path(); // Where Redis kept its log before version 7.
Path data_manifest_path();
Path data_received_path(); // Of a primary's snapshot, until it is loaded.

// Keeps other servers out until `*fd` is closed. Does nothing unless `*fd` is -1.
[[nodiscard]] bool data_folder_lock(int *fd, Buffer *error);

// How far the log with that id had come when a dump was taken. It is saved in the dump as it lies
// in memory: three little-endian numbers.
typedef struct LogMark {
    uint64_t id, sequence, size;
} LogMark;

void data_write_log_mark(RdbWriter *writer, LogMark mark);

typedef enum { SOURCE_NONE, SOURCE_DUMP, SOURCE_LOG, SOURCE_SINGLE_LOG } SourceKind;

typedef struct Source {
    SourceKind kind;
    uint64_t size;
    Manifest manifest;
    uint64_t new_log_id;     // For a log that starts from this source.
    StreamPosition position; // Of the data in a replication stream, if a dump tells it.
} Source;

// Chooses what to load, and says in the server's log what it passes over. The caller frees the
// manifest in any case.
[[nodiscard]] bool data_folder_choose(bool log_is_on, Source *source, Buffer *error);
