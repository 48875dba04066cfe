#include "server/save_job.h"

#include <errno.h>

#include "base/setting.h"
#include "base/thread.h"
#include "base/version.h"
#include "script/functions_rdb.h"
#include "server/replication.h"
#include "server/server.h"

SETTING(compression, .name = "rdbcompression", .kind = SETTING_BOOL, .initial = "yes",
        .summary = "Whether snapshots compress long strings.");

// Under the exclusive gate, at the snapshot's instant. Only a dump has a mark.
static void write_head(const Engine *engine, RdbWriter *writer, const LogMark *mark,
                       bool is_log_base) {
    writer->compresses = setting_is_on(&compression);
    rdb_write_field(writer, "redis-ver", SLICE(REDIS_VERSION));
    rdb_write_field(writer, "ondol.ver", SLICE(ONDOL_VERSION));
    rdb_write_field(writer, "ctime", slice_from_int64(&(Digits){}, clock_unix_ms() / 1000));
    rdb_write_field(writer, "aof-base", is_log_base ? SLICE("1") : SLICE("0"));
    if (mark) data_write_log_mark(writer, *mark);
    functions_write(engine, writer);
}

static void unpark(void *engine) { engine_unpark(engine); }

static void begin_file(SaveJob *job, const LogMark *mark) {
    StreamPosition position = replication_position(job->tools->engine->server->replication);
    if (position.id.text[0] && !job_writes_log(job)) position_write(&job->head, &position);
    write_head(job->tools->engine, &job->head, mark, job_writes_log(job));
}

static void begin_snapshot(SaveJob *job, Access *access, const LogMark *mark) {
    begin_file(job, mark);
    job->snapshot = snapshot_begin(access, &job->head, unpark, job->tools->engine);
}

static bool is_wanted(SaveJob *job) {
    if (job->is_cancelled && job->error.size == 0) buffer_printf(&job->error, "It was cancelled");
    return job->error.size == 0;
}

// `output` is null if it could not be opened.
static bool write_to(SaveJob *job, RdbOutput *output) {
    if (output) rdb_write_raw(&output->writer, buffer_slice(&job->head.out));
    if (job->snapshot)
        snapshot_write(job->snapshot, job->tools->access, output, &job->is_cancelled);
    if (!output) return false;
    // Start-up prefers a log that is as long as the dump says, so that length must hold its bytes.
    if (job->kind == JOB_DUMP) (void)!journal_sync(job->tools->journal);
    bool is_written = is_wanted(job) && rdb_output_commit(output);
    rdb_output_close(output);
    return is_written;
}

static bool write_snapshot(SaveJob *job, const char *path) {
    RdbOutput output;
    bool is_open = rdb_output_open(&output, path, &job->head, &job->error);
    return write_to(job, is_open ? &output : nullptr);
}

static void write_for_replicas(SaveJob *job) {
    RdbOutput output;
    rdb_output_open_spool(&output, job->spool, &job->head, &job->error);
    spool_close(job->spool, write_to(job, &output));
}

// Moves the journal to the new increment and fixes the snapshot, at one instant.
static bool turn_page(SaveJob *job, LogFile increment) {
    JobTools *tools = job->tools;
    access_enter_exclusive(tools->access);
    bool is_turned = is_wanted(job);
    if (is_turned && job->kind == JOB_START_LOG) {
        journal_start_in(tools->journal, increment);
        engine_set_log(tools->engine, (EffectSink){tools->journal, journal_append});
    } else if (is_turned && job->kind == JOB_REWRITE &&
               !journal_continue_in(tools->journal, increment)) {
        errno = journal_error(tools->journal);
        is_turned = file_fail(&job->error, "write", "the log");
    }
    if (is_turned) begin_snapshot(job, tools->access, nullptr);
    if (!is_turned || job->kind == JOB_LOG_ONCE) log_file_close(&increment);
    access_leave(tools->access);
    journal_sync_soon(tools->journal);
    return is_turned;
}

static void rewrite_log(SaveJob *job) {
    JobTools *tools = job->tools;
    Rewrite rewrite;
    LogFile increment;
    if (rewrite_begin(&rewrite, &tools->log_folder, job->kind == JOB_REWRITE, &increment,
                      &job->error) &&
        turn_page(job, increment)) {
        bool is_done =
            write_snapshot(job, rewrite.base_path.text) && rewrite_commit(&rewrite, &job->error);
        (void)!journal_sync(tools->journal); // It reports its own failure.
        job->closed_size = is_done ? file_info(rewrite.base_path.text).size : rewrite.size_before;
    }
    rewrite_free(&rewrite);
}

static void *run(void *argument) {
    SaveJob *job = argument;
    if (job->kind == JOB_SYNC) write_for_replicas(job);
    else if (job->snapshot) write_snapshot(job, data_dump_path());
    else if (job->error.size == 0) rewrite_log(job);
    job->is_done = true;
    job->tools->on_done(job->tools);
    return nullptr;
}

SaveJob *job_new(JobTools *tools, JobKind kind) {
    SaveJob *job = mem_alloc(sizeof *job);
    *job = (SaveJob){.kind = kind, .tools = tools, .started_ms = clock_monotonic_ms()};
    return job;
}

void job_take_dump(SaveJob *job, Access *access, LogMark mark) {
    begin_snapshot(job, access, &mark);
}

void job_take_sync(SaveJob *job, Access *access, SyncForm form) {
    job->spool = spool_new();
    job->head.is_for_valkey = form.is_for_valkey;
    job->head.has_field_deadlines = form.is_streamed;
    if (form.has_only_functions) begin_file(job, nullptr);
    else begin_snapshot(job, access, nullptr);
}

void job_start(SaveJob *job) { job->thread = thread_start("snapshot-write", run, job); }

void job_free(SaveJob *job) {
    pthread_join(job->thread, nullptr);
    rdb_writer_free(&job->head);
    buffer_free(&job->error);
    mem_free(job);
}

bool dump_now(const Engine *engine, Access *access, LogMark mark, Buffer *error) {
    RdbOutput output;
    if (!rdb_output_open(&output, data_dump_path(), &(RdbWriter){}, error)) return false;
    write_head(engine, &output.writer, &mark, false);
    snapshot_write_now(access, &output.writer);
    bool is_written = rdb_output_commit(&output);
    rdb_output_close(&output);
    return is_written;
}
