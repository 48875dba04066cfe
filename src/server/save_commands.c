// SAVE and its kin, and what INFO says about them.
#include "commands/handler.h"
#include "commands/info.h"
#include "server/persistence.h"
#include "server/server.h"
#include "server/sleepers.h"

#define COMMAND_GROUP "server"

#define ERR_SAVING "ERR Background save already in progress"

constexpr int SAVES = CMD_ADMIN | CMD_NOSCRIPT | CMD_NO_ASYNC_LOADING | CMD_EXCLUSIVE;

static Persistence *persistence_of(const Executor *executor) {
    return executor->engine->server->persistence;
}

// Inside a transaction the instant of the snapshot would split it. True if it has started.
static bool start_or_schedule_dump(Call *call) {
    Persistence *persistence = persistence_of(call->executor);
    Saver *saver = &persistence->saver;
    if (saver->job || call->nested) {
        saver->dumps.is_scheduled = true;
        bell_ring(&persistence->bell);
        return false;
    }
    // The dump says how far the journal had come, so that must have all that the dump has.
    effects_flush(&call->executor->effects, &call->executor->engine->journal);
    saver_start_dump(saver, call->executor->access);
    return true;
}

COMMAND(save, .arity = 1, .flags = SAVES | CMD_NO_MULTI, .since = "1.0.0",
        .summary = "Saves the dump, and replies once it is on the disk. Other clients go on.");

static Replied cmd_save(Call *call) {
    Saver *saver = &persistence_of(call->executor)->saver;
    if (saver_is_dumping(saver)) return reply_error(call, ERR_SAVING);
    sleeper_add(&saver->awaiting_next_dump, call, (Sleeper){}, 0);
    start_or_schedule_dump(call);
    return REPLIED;
}

COMMAND(bgsave, .arity = -1, .flags = SAVES, .since = "1.0.0", .syntax = "[SCHEDULE]",
        .summary = "Saves the dump in the background, after any rewrite of the log.");

static Replied cmd_bgsave(Call *call) {
    if (call->arg_count > 1U + arg_is(call, 1, "schedule")) return reply_error(call, ERR_SYNTAX);
    if (saver_is_dumping(&persistence_of(call->executor)->saver))
        return reply_error(call, ERR_SAVING);
    return reply_status(call, start_or_schedule_dump(call) ? "Background saving started"
                                                           : "Background saving scheduled");
}

COMMAND(bgrewriteaof, .arity = 1, .flags = SAVES, .since = "1.0.0",
        .summary = "Replaces the log with a snapshot, in the background.");

static Replied cmd_bgrewriteaof(Call *call) {
    Persistence *persistence = persistence_of(call->executor);
    Saver *saver = &persistence->saver;
    if (saver_is_rewriting(saver))
        return reply_error(call, "ERR Background append only file rewriting already in progress");
    if (saver->job || call->nested) {
        saver->rewrites.is_scheduled = true;
        bell_ring(&persistence->bell);
        return reply_status(call, "Background append only file rewriting scheduled");
    }
    saver_start_rewrite(saver);
    return reply_status(call, "Background append only file rewriting started");
}

COMMAND(lastsave, .arity = 1, .flags = CMD_LOADING | CMD_STALE | CMD_FAST | CMD_EXCLUSIVE,
        .acl = ACL_ADMIN | ACL_DANGEROUS, .tips = "nondeterministic_output", .since = "1.0.0",
        .summary = "Gives the Unix time at which the dump was last saved.");

static Replied cmd_lastsave(Call *call) {
    return reply_int(call, persistence_of(call->executor)->saver.saved_at_ms / 1000);
}

static void write_loading_fields(const LoadProgress *progress, int64_t now_ms, Buffer *out) {
    int64_t started_ms = counter_get(&progress->started_ms);
    int64_t total = counter_get(&progress->total_bytes),
            done = counter_get(&progress->loaded_bytes);
    double share = (double)done / (double)MAX(total, 1),
           spent_s = (double)(now_ms - started_ms) / 1000;
    info_int(out, "loading_start_time", started_ms / 1000);
    info_int(out, "loading_total_bytes", total);
    info_int(out, "loading_loaded_bytes", done);
    buffer_printf(out, "loading_loaded_perc:%.2f\r\n", 100 * share);
    info_int(out, "loading_eta_seconds", done ? (int64_t)(spent_s / share - spent_s) : 1);
}

static int64_t running_seconds(const Saver *saver, bool is_running) {
    return is_running ? (clock_monotonic_ms() - saver->job->started_ms) / 1000 : -1;
}

static const char *status(bool has_failed) { return has_failed ? "err" : "ok"; }

static void write_dump_fields(const Persistence *persistence, Buffer *out) {
    const Saver *saver = &persistence->saver;
    const JobRecord *dumps = &saver->dumps;
    info_int(out, "rdb_changes_since_last_save", saver_unsaved_changes(saver));
    // Whoever polls this after BGSAVE must not take a dump that is yet to start for a finished one.
    info_int(out, "rdb_bgsave_in_progress", saver_is_dumping(saver) || dumps->is_scheduled);
    info_int(out, "rdb_last_save_time", saver->saved_at_ms / 1000);
    info_text(out, "rdb_last_bgsave_status", status(dumps->failures_in_a_row > 0));
    info_int(out, "rdb_last_bgsave_time_sec", dumps->duration_s);
    info_int(out, "rdb_current_bgsave_time_sec", running_seconds(saver, saver_is_dumping(saver)));
    info_int(out, "rdb_saves", dumps->count);
    info_int(out, "rdb_saves_consecutive_failures", dumps->failures_in_a_row);
    info_int(out, "rdb_last_load_keys_expired", counter_get(&persistence->progress.expired_keys));
    info_int(out, "rdb_last_load_keys_loaded", counter_get(&persistence->progress.keys));
}

static void write_log_fields(const Persistence *persistence, Buffer *out) {
    const Saver *saver = &persistence->saver;
    const JobRecord *rewrites = &saver->rewrites;
    info_int(out, "aof_enabled", saver->log_mode != LOG_OFF);
    info_int(out, "aof_rewrite_in_progress", saver_is_rewriting(saver));
    info_int(out, "aof_rewrite_scheduled", rewrites->is_scheduled);
    info_int(out, "aof_last_rewrite_time_sec", rewrites->duration_s);
    info_int(out, "aof_current_rewrite_time_sec",
             running_seconds(saver, saver_is_rewriting(saver)));
    info_text(out, "aof_last_bgrewrite_status", status(rewrites->failures_in_a_row > 0));
    info_int(out, "aof_rewrites", rewrites->count);
    info_int(out, "aof_rewrites_consecutive_failures", rewrites->failures_in_a_row);
    info_text(out, "aof_last_write_status", status(journal_error(persistence->journal) != 0));
    if (saver->log_mode == LOG_OFF) return;
    info_int(out, "aof_current_size", (int64_t)saver_log_size(saver));
    info_int(out, "aof_base_size", (int64_t)saver->log_size_at_start);
    info_int(out, "aof_pending_rewrite", rewrites->is_scheduled);
    info_int(out, "aof_buffer_length", (int64_t)journal_unwritten(persistence->journal));
    // Syncs are never queued, and no write waits for one.
    info_int(out, "aof_pending_bio_fsync", 0);
    info_int(out, "aof_delayed_fsync", 0);
}

INFO_FIELDS(persistence, INFO_PERSISTENCE) {
    // These describe a forked child, of which there is never one. Monitoring tools look for them.
    static const char *const fork_fields[] = {"current_cow_peak",
                                              "current_cow_size",
                                              "current_cow_size_age",
                                              "current_fork_perc",
                                              "current_save_keys_processed",
                                              "current_save_keys_total",
                                              "rdb_last_cow_size",
                                              "aof_last_cow_size",
                                              "module_fork_in_progress",
                                              "module_fork_last_cow_size"};
    const Persistence *persistence = persistence_of(executor);
    bool is_loading = executor->engine->obstacles & OBSTACLE_LOADING;
    info_int(out, "loading", is_loading);
    info_int(out, "async_loading", 0);
    if (is_loading) write_loading_fields(&persistence->progress, executor->now_ms, out);
    write_dump_fields(persistence, out);
    write_log_fields(persistence, out);
    for (size_t i = 0; i < COUNT_OF(fork_fields); i++) info_int(out, fork_fields[i], 0);
}
