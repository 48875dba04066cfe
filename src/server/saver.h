// Decides which snapshot is written when, one at a time, and keeps the record of them.
//
// Threads: Under the exclusive gate, which the Access given to a function holds.
#pragma once
#include "server/save_job.h"

typedef enum {
    LOG_OFF,
    LOG_STARTING, // It is wanted, and its first base is not yet on the disk.
    LOG_ON,
} LogMode;

// Of the dumps, or of the rewrites.
typedef struct JobRecord {
    bool is_scheduled;
    int64_t count, failures_in_a_row;
    int64_t duration_s; // Of the last one; -1 if there was none.
    int64_t ended_ms;   // On the monotonic clock.
} JobRecord;

typedef struct Saver {
    JobTools tools;
    int folder_lock;
    SaveJob *job; // Null if none is running.
    JobRecord dumps, rewrites;
    Link awaiting_dump, awaiting_next_dump;  // Sleepers.
    int64_t saved_at_ms, saved_monotonic_ms; // The first is shown, and the rules go by the second.
    int64_t changes_saved, changes_being_saved;
    LogMode log_mode;
    uint64_t log_closed_size;   // Of its files, without the one that is being added to.
    uint64_t log_size_at_start; // After the last rewrite, or when it was loaded.
} Saver;

void saver_init(Saver *saver, JobTools tools);
void saver_destroy(Saver *saver); // No job is running.

int64_t saver_unsaved_changes(const Saver *saver);
uint64_t saver_log_size(const Saver *saver);
bool saver_log_is_sound(const Saver *saver); // It holds every write that was acknowledged.

static inline bool saver_is_dumping(const Saver *saver) {
    return saver->job && saver->job->kind == JOB_DUMP;
}

static inline bool saver_is_rewriting(const Saver *saver) {
    return saver->job && job_writes_log(saver->job);
}

// For these two no job is running. A rewrite starts the log anew unless that is sound.
void saver_start_dump(Saver *saver, Access *access);
void saver_start_rewrite(Saver *saver);

// Records the outcome of the job, which is done. True if it succeeded.
bool saver_finish_job(Saver *saver);

// Finishes the job if it is done, and starts the next if one is scheduled or due.
void saver_tick(Saver *saver, Access *access);

// Saves without leaving the gate. No dump is running.
[[nodiscard]] bool saver_dump_now(Saver *saver, Access *access, Buffer *error);

void saver_resume_log(Saver *saver, LogFile file, uint64_t size); // One that has been replayed.
[[nodiscard]] bool saver_switch_log(Saver *saver, bool is_on, Buffer *error);
