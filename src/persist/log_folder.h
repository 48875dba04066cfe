// The log's folder, and how it passes from one sound state to the next.
//
// A rewrite opens a new increment, moves the journal there at the instant of a snapshot, and writes
// that snapshot as the new base. Whenever the process dies, the manifest lists files that together
// hold everything.
//
// Threads: One at a time.
#pragma once
#include "persist/log_file.h"
#include "persist/manifest.h"

typedef struct LogFolder {
    Path manifest;
    uint64_t id;
    _Atomic uint64_t last_sequence; // Of the increments that we have listed; any thread may ask.
    bool is_ours; // What the manifest lists was loaded or written by this process.
} LogFolder;

// What the later parts of a log say about the end of one.
typedef struct LogSequel {
    bool has_commands;
    uint64_t size_owed; // What it had when they were begun, or 0 if they do not say.
} LogSequel;

LogSequel log_folder_sequel(const Manifest *manifest, const LogPart *part);

// Takes up a log that has been replayed, to add to it. The manifest must have a part.
[[nodiscard]] bool log_folder_resume(LogFolder *folder, Manifest *manifest, LogFile *file,
                                     Buffer *error);

typedef struct Rewrite {
    LogFolder *folder;
    Manifest manifest;
    LogPart base, increment;
    Path base_path;
    uint64_t size_before; // Of the parts, when the rewrite began.
} Rewrite;

// Creates the new increment. If the log `continues`, that is listed at once, behind the present
// parts; otherwise they are no good, and it counts only with its base.
[[nodiscard]] bool rewrite_begin(Rewrite *rewrite, LogFolder *folder, bool continues,
                                 LogFile *increment, Buffer *error);

// Once the base is at `base_path`. Parts that are not ours are set aside instead of deleted.
[[nodiscard]] bool rewrite_commit(Rewrite *rewrite, Buffer *error);
void rewrite_free(Rewrite *rewrite); // Follows every rewrite_begin.
