// One snapshot being written in the background: the dump, the log's new base, or one for replicas.
//
// Threads: The job has a thread of its own. Others use it under the exclusive gate.
#pragma once
#include "commands/engine.h"
#include "persist/journal.h"
#include "persist/log_folder.h"
#include "persist/snapshot.h"
#include "server/data_folder.h"

typedef enum {
    JOB_DUMP,
    JOB_REWRITE,   // Shortens a sound log.
    JOB_START_LOG, // Where there is none, or one that lacks some of the data.
    JOB_LOG_ONCE,  // A log of just a base, while the log is off.
    JOB_SYNC,      // For replicas, to a spool.
} JobKind;

// What a replica wants of its snapshot.
typedef struct SyncForm {
    bool is_for_valkey;
    bool is_streamed; // Sent while it is written, so with the version that any data could need.
    bool has_only_functions;
} SyncForm;

// What a job works with. While one runs, `access` and `log_folder` are its own.
typedef struct JobTools {
    Engine *engine;
    Access *access;
    Journal *journal;
    LogFolder log_folder;
    void (*on_done)(struct JobTools *tools); // On the job's thread.
} JobTools;

typedef struct SaveJob {
    JobKind kind;
    JobTools *tools;
    int64_t started_ms; // On the monotonic clock.
    Snapshot *snapshot; // Null if it has no keys to write.
    RdbWriter head;     // What precedes the keys.
    pthread_t thread;
    _Atomic bool is_cancelled, is_done;
    Buffer error;         // Once it is done; empty if it succeeded.
    uint64_t closed_size; // Of the log's files that are not added to; 0 if nothing changed.
    Spool *spool;         // A JOB_SYNC's. Others may use it until the job starts.
} SaveJob;

static inline bool job_writes_log(const SaveJob *job) {
    return job->kind != JOB_DUMP && job->kind != JOB_SYNC;
}

SaveJob *job_new(JobTools *tools, JobKind kind);

// These fix the instant. The log's jobs choose their own.
void job_take_dump(SaveJob *job, Access *access, LogMark mark);
void job_take_sync(SaveJob *job, Access *access, SyncForm form);

void job_start(SaveJob *job); // One that has been given an error already just ends with that.
void job_free(SaveJob *job);  // It is done.

// Writes the dump without leaving the gate.
[[nodiscard]] bool dump_now(const Engine *engine, Access *access, LogMark mark, Buffer *error);
