#include "server/saver.h"

#include <unistd.h>

#include "base/check.h"
#include "base/log.h"
#include "server/data_folder.h"
#include "server/repl_feed.h"
#include "server/save_rules.h"
#include "server/server.h"
#include "server/sleepers.h"

void saver_init(Saver *saver, JobTools tools) {
    *saver = (Saver){.tools = tools,
                     .folder_lock = -1,
                     .dumps.duration_s = -1,
                     .rewrites.duration_s = -1,
                     .saved_at_ms = clock_unix_ms(),
                     .saved_monotonic_ms = clock_monotonic_ms()};
    link_init(&saver->awaiting_dump);
    link_init(&saver->awaiting_next_dump);
}

void saver_destroy(Saver *saver) {
    ASSERT(!saver->job);
    if (saver->folder_lock >= 0) close(saver->folder_lock);
}

static int64_t all_changes(const Saver *saver) {
    int64_t changes = 0;
    VECTOR_EACH (&saver->tools.engine->executors, executor) changes += (*executor)->stats.changes;
    return changes;
}

int64_t saver_unsaved_changes(const Saver *saver) {
    return all_changes(saver) - saver->changes_saved;
}

uint64_t saver_log_size(const Saver *saver) {
    return saver->log_closed_size + journal_file(saver->tools.journal).size;
}

bool saver_log_is_sound(const Saver *saver) {
    return saver->log_mode == LOG_ON && !journal_is_broken(saver->tools.journal);
}

// A dump that is taken while the log stands still is past the end of that.
static LogMark log_mark(const Saver *saver) {
    const LogFolder *folder = &saver->tools.log_folder;
    if (!saver_log_is_sound(saver)) return (LogMark){folder->id, folder->last_sequence, UINT64_MAX};
    // With effects still on their way to the file, the dump is ahead of it.
    bool is_ahead = journal_unwritten(saver->tools.journal) > 0;
    LogFile file = journal_file(saver->tools.journal);
    return (LogMark){folder->id, file.sequence, file.size + is_ahead};
}

void saver_start_dump(Saver *saver, Access *access) {
    ASSERT(!saver->job);
    log_notice("Saving %s", data_dump_path());
    saver->dumps.is_scheduled = false;
    saver->changes_being_saved = all_changes(saver);
    link_move_all(&saver->awaiting_dump, &saver->awaiting_next_dump);
    saver->job = job_new(&saver->tools, JOB_DUMP);
    if (data_folder_lock(&saver->folder_lock, &saver->job->error))
        job_take_dump(saver->job, access, log_mark(saver));
    job_start(saver->job);
}

void saver_start_rewrite(Saver *saver) {
    ASSERT(!saver->job);
    JobKind kind = saver_log_is_sound(saver)    ? JOB_REWRITE
                   : saver->log_mode == LOG_OFF ? JOB_LOG_ONCE
                                                : JOB_START_LOG;
    log_notice("%s the log", kind == JOB_REWRITE ? "Rewriting" : "Starting");
    saver->rewrites.is_scheduled = false;
    saver->job = job_new(&saver->tools, kind);
    (void)!data_folder_lock(&saver->folder_lock, &saver->job->error); // Then the job ends at once.
    job_start(saver->job);
}

static Replication *replication_beside(const Saver *saver) {
    return saver->tools.engine->server->replication;
}

// Returns false if no replica is waiting for a snapshot.
static bool start_sync(Saver *saver, Access *access) {
    const Feed *feed = feeds_first_waiting(replication_beside(saver));
    if (!feed) return false;
    saver->job = job_new(&saver->tools, JOB_SYNC);
    job_take_sync(saver->job, access, feed->form);
    feeds_begin_snapshot(replication_beside(saver), feed->form, saver->job->spool);
    job_start(saver->job);
    return true;
}

// With the log on, a dump that fails puts no write at risk.
static void update_refusal(const Saver *saver) {
    bool refuses =
        saver->dumps.failures_in_a_row > 0 && saver->log_mode != LOG_ON && save_rules_stop_writes();
    engine_set_obstacle(saver->tools.engine, OBSTACLE_DUMP_FAILS, refuses);
}

constexpr int FIRST_DELAY_MS = 1000;
constexpr int URGENT_DOUBLINGS_MAX = 2;
constexpr int DOUBLINGS_MAX = 10;

// A job that fails takes the disk's room while it runs, and a rewrite adds a file to the log each
// time. So it is tried ever more seldom, unless writes are waiting for it or at risk.
static bool may_retry(const Saver *saver, const JobRecord *record) {
    if (record->failures_in_a_row < 1) return true;
    int64_t doublings_max = saver_log_is_sound(saver) ? DOUBLINGS_MAX : URGENT_DOUBLINGS_MAX;
    int64_t delay_ms = (int64_t)FIRST_DELAY_MS << MIN(record->failures_in_a_row - 1, doublings_max);
    return clock_monotonic_ms() >= record->ended_ms + delay_ms;
}

static void record_outcome(Saver *saver, const SaveJob *job) {
    JobRecord *record = job->kind == JOB_DUMP ? &saver->dumps : &saver->rewrites;
    const char *what = job->kind == JOB_DUMP ? "Saving the dump" : "Writing the log's base";
    int64_t now_ms = clock_monotonic_ms();
    record->ended_ms = now_ms;
    record->duration_s = (now_ms - job->started_ms) / 1000;
    if (job->error.size == 0) {
        log_notice("%s took %.3f s", what, (double)(now_ms - job->started_ms) / 1000);
        record->count++;
        record->failures_in_a_row = 0;
    } else if (!job->is_cancelled) {
        log_warning("%s failed. %.*s", what, SLICE_PRINT(buffer_slice(&job->error)));
        record->failures_in_a_row++;
    }
}

static void note_dump_saved(Saver *saver, int64_t changes) {
    saver->saved_at_ms = clock_unix_ms();
    saver->saved_monotonic_ms = clock_monotonic_ms();
    saver->changes_saved = changes;
}

static void finish_dump(Saver *saver, SaveJob *job) {
    Buffer reply = {};
    if (job->error.size == 0) {
        note_dump_saved(saver, saver->changes_being_saved);
        buffer_append(&reply, SLICE("+OK\r\n"));
    } else {
        buffer_insert(&job->error, 0, SLICE("ERR "));
        resp_error((RespWriter){.buffer = &reply}, buffer_slice(&job->error));
    }
    sleepers_wake_all(&saver->awaiting_dump, buffer_slice(&reply));
    buffer_free(&reply);
}

static void finish_rewrite(Saver *saver, const SaveJob *job) {
    if (job->closed_size) saver->log_closed_size = job->closed_size;
    if (job->error.size > 0 || job->is_cancelled || job->kind == JOB_LOG_ONCE) return;
    if (job->kind == JOB_START_LOG) journal_confirm(saver->tools.journal);
    saver->log_mode = LOG_ON;
    saver->log_size_at_start = saver_log_size(saver);
}

static void finish_sync(SaveJob *job) {
    if (job->error.size > 0 && !job->is_cancelled)
        log_warning("Writing a snapshot for replicas failed. %s", buffer_text(&job->error));
}

bool saver_finish_job(Saver *saver) {
    SaveJob *job = saver->job;
    bool succeeded = job->error.size == 0;
    saver->job = nullptr;
    if (job->kind != JOB_SYNC) record_outcome(saver, job);
    if (job->kind == JOB_SYNC) finish_sync(job);
    else if (job->kind == JOB_DUMP) finish_dump(saver, job);
    else finish_rewrite(saver, job);
    job_free(job);
    update_refusal(saver);
    return succeeded;
}

static bool is_dump_due(const Saver *saver) {
    int64_t seconds = (clock_monotonic_ms() - saver->saved_monotonic_ms) / 1000;
    bool holds_up_writes = saver->tools.engine->obstacles & OBSTACLE_DUMP_FAILS;
    return may_retry(saver, &saver->dumps) &&
           (holds_up_writes || save_rules_call_for_dump(seconds, saver_unsaved_changes(saver)));
}

static bool is_rewrite_due(const Saver *saver) {
    if (saver->log_mode == LOG_OFF || !may_retry(saver, &saver->rewrites)) return false;
    if (!saver_log_is_sound(saver)) return true;
    return journal_error(saver->tools.journal) == 0 &&
           save_rules_call_for_rewrite(saver_log_size(saver), saver->log_size_at_start);
}

void saver_tick(Saver *saver, Access *access) {
    if (saver->job && saver->job->is_done) saver_finish_job(saver);
    update_refusal(saver);
    if (saver->job) return;
    bool is_owed = saver->dumps.is_scheduled || saver->rewrites.is_scheduled;
    if (!is_owed && start_sync(saver, access)) return;
    bool wants_rewrite = saver->rewrites.is_scheduled || is_rewrite_due(saver);
    if (saver->dumps.is_scheduled || (!wants_rewrite && is_dump_due(saver)))
        saver_start_dump(saver, access);
    else if (wants_rewrite) saver_start_rewrite(saver);
}

bool saver_dump_now(Saver *saver, Access *access, Buffer *error) {
    ASSERT(!saver_is_dumping(saver));
    if (!data_folder_lock(&saver->folder_lock, error) ||
        !dump_now(saver->tools.engine, access, log_mark(saver), error))
        return false;
    note_dump_saved(saver, all_changes(saver));
    return true;
}

void saver_resume_log(Saver *saver, LogFile file, uint64_t size) {
    JobTools *tools = &saver->tools;
    journal_start_in(tools->journal, file);
    journal_confirm(tools->journal);
    engine_set_log(tools->engine, (EffectSink){tools->journal, journal_append});
    saver->log_mode = LOG_ON;
    saver->log_size_at_start = size;
    saver->log_closed_size = size - file.size;
}

bool saver_switch_log(Saver *saver, bool is_on, Buffer *error) {
    JobTools *tools = &saver->tools;
    if (is_on == (saver->log_mode != LOG_OFF)) return true;
    if (is_on) {
        if (!data_folder_lock(&saver->folder_lock, error)) return false;
        saver->log_mode = LOG_STARTING;
        if (saver->job) saver->rewrites.is_scheduled = true;
        else saver_start_rewrite(saver);
        return true;
    }
    if (saver_is_rewriting(saver)) saver->job->is_cancelled = true;
    saver->rewrites.is_scheduled = false;
    if (!journal_sync(tools->journal))
        log_warning("The log could not be synced before it was closed");
    journal_start_in(tools->journal, LOG_FILE_NONE);
    engine_set_log(tools->engine, (EffectSink){});
    saver->log_mode = LOG_OFF;
    return true;
}
