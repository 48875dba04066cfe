#include "server/persistence.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/log.h"
#include "base/setting.h"
#include "base/thread.h"
#include "commands/clock_step.h"
#include "commands/databases.h"
#include "commands/lease.h"
#include "commands/tracking.h"
#include "script/functions_rdb.h"
#include "server/replication.h"
#include "server/save_rules.h"
#include "server/server.h"

constexpr int TICK_MS = 1000;
constexpr int QUICK_LOAD_BYTES = 1 << 20;

static bool apply_log_setting(Server *server, Buffer *error);

SETTING(log_is_wanted, .name = "appendonly", .kind = SETTING_BOOL, .initial = "yes",
        .apply = apply_log_setting,
        .summary = "Whether every write goes to the log before it is acknowledged.");

static bool is_loading(const Persistence *persistence) {
    return persistence->executor->engine->obstacles & OBSTACLE_LOADING;
}

// While the data is loading, the keeper sees to the setting afterwards.
static bool apply_log_setting(Server *server, Buffer *error) {
    Persistence *persistence = server->persistence;
    return is_loading(persistence) ||
           saver_switch_log(&persistence->saver, setting_is_on(&log_is_wanted), error);
}

static void on_log_error(void *context, int error) {
    Persistence *persistence = context;
    Engine *engine = persistence->executor->engine;
    if (error) {
        engine->log_error = error;
        log_warning("Cannot write the log, so writes are refused: %s", strerror(error));
    } else {
        log_notice("The log is no longer failing, and writes are accepted again");
    }
    engine_set_obstacle(engine, OBSTACLE_LOG_FAILS, error != 0);
    bell_ring(&persistence->bell);
}

static void on_synced(void *context) { bell_ring(&((Persistence *)context)->bell); }

static void on_job_done(JobTools *tools) {
    bell_ring(&CONTAINER_OF(tools, Persistence, saver.tools)->bell);
}

Persistence *persistence_new(Engine *engine) {
    // A limit on the size of files is to fail the write, as a full disk does.
    signal(SIGXFSZ, SIG_IGN);
    Persistence *persistence = mem_zalloc(sizeof *persistence);
    persistence->executor = executor_new(engine);
    link_init(&persistence->awaiting_sync);
    bell_init(&persistence->bell);
    persistence->journal = journal_new((JournalHooks){persistence, on_log_error, on_synced});
    Saver *saver = &persistence->saver;
    saver_init(saver, (JobTools){.engine = engine,
                                 .access = access_new(engine->store),
                                 .journal = persistence->journal,
                                 .log_folder.manifest = data_manifest_path(),
                                 .on_done = on_job_done});
    engine_set_obstacle(engine, OBSTACLE_LOADING, true);

    // A server that saves nothing may share its folder, until it is asked to save.
    Buffer error = {};
    bool logs = setting_is_on(&log_is_wanted), saves = logs || save_rules_exist();
    if ((saves && !data_folder_lock(&saver->folder_lock, &error)) ||
        !data_folder_choose(logs, &persistence->source, &error)) {
        log_warning("%s", buffer_text(&error));
        buffer_free(&error);
        persistence_free(persistence);
        return nullptr;
    }
    buffer_free(&error);
    if (saves) draft_remove(data_dump_path());
    saver->tools.log_folder.id = persistence->source.new_log_id;
    return persistence;
}

// Holding the gate, but for the wait. For when there is no keeper to do it.
static bool await_job(Persistence *persistence) {
    executor_leave(persistence->executor);
    while (!persistence->saver.job->is_done) bell_wait(&persistence->bell, TICK_MS);
    executor_enter_exclusive(persistence->executor);
    return saver_finish_job(&persistence->saver);
}

static bool load_source(Persistence *persistence, Buffer *error) {
    const Source *source = &persistence->source;
    if (source->kind == SOURCE_NONE) return true;
    const char *what = source->kind == SOURCE_DUMP ? data_dump_path() : "the log";
    log_notice("Loading %s, %.1f MB", what, (double)source->size / 1e6);
    int64_t started_us = clock_monotonic_us();
    Loader loader =
        loader_start(persistence->executor, &persistence->progress, source->size, error);
    // Servers that share a history must drop a key at the same place in it.
    int64_t now_ms = source->position.id.text[0] ? INT64_MIN : clock_unix_ms();
    bool is_loaded = source->kind == SOURCE_DUMP ? load_dump(&loader, what, now_ms)
                     : source->kind == SOURCE_LOG
                         ? load_log(&loader, &source->manifest)
                         : load_single_log(&loader, data_single_log_path());
    if (is_loaded)
        log_notice("Loaded %s in %.3f s", what, (double)(clock_monotonic_us() - started_us) / 1e6);
    return is_loaded;
}

static bool resume_log(Persistence *persistence, Buffer *error) {
    Saver *saver = &persistence->saver;
    Manifest *manifest = &persistence->source.manifest;
    LogFile file;
    if (!log_folder_resume(&saver->tools.log_folder, manifest, &file, error)) return false;
    saver_resume_log(saver, file, manifest_info(manifest).size);
    return true;
}

// The log is whole before the first write is accepted.
static bool open_log(Persistence *persistence, Buffer *error) {
    Saver *saver = &persistence->saver;
    SourceKind source = persistence->source.kind;
    if (source == SOURCE_LOG && !resume_log(persistence, error)) return false;
    if (!saver_switch_log(saver, setting_is_on(&log_is_wanted), error)) return false;
    if (!saver->job) return true;
    if (!await_job(persistence)) {
        buffer_printf(error, "Cannot start the log. Choose another --dir, or --appendonly no");
        return false;
    }
    saver->rewrites = (JobRecord){.duration_s = -1};
    Path aside = path_aside(data_single_log_path(), "replaced");
    return (source != SOURCE_SINGLE_LOG ||
            file_rename(data_single_log_path(), aside.text, error)) &&
           saver_switch_log(saver, setting_is_on(&log_is_wanted), error);
}

static void load(Persistence *persistence) {
    Executor *executor = persistence->executor;
    Buffer error = {};
    bool is_ready = load_source(persistence, &error);
    executor_enter_exclusive(executor);
    executor_reset_stats(executor);
    persistence->saver.changes_saved = executor->stats.changes;
    if (is_ready && open_log(persistence, &error)) {
        log_notice("Ready to accept connections");
        persistence->is_source_loaded = true;
        replication_resume(replication_of(executor), &persistence->source.position);
        engine_set_obstacle(executor->engine, OBSTACLE_LOADING, false);
    } else if (!persistence->progress.is_cancelled) {
        log_warning("%s", buffer_text(&error));
        _exit(EXIT_FAILURE);
    }
    executor_leave(executor);
    buffer_free(&error);
}

static void *keep(void *argument) {
    Persistence *persistence = argument;
    Executor *executor = persistence->executor;
    if (!persistence->is_source_loaded) {
        heap_attach_thread();
        load(persistence);
    }
    while (!persistence->keeper_stops) {
        clock_step_follow(executor);
        leases_free_lapsed(executor);
        executor_enter_exclusive(executor);
        if (!is_loading(persistence)) saver_tick(&persistence->saver, executor->access);
        if (persistence->is_source_loaded) replication_tick(replication_of(executor), executor);
        persistence_wake_synced(persistence, executor);
        executor_leave(executor);
        bell_wait(&persistence->bell, TICK_MS);
    }
    return nullptr;
}

static void start_keeper(Persistence *persistence) {
    persistence->keeper_stops = persistence->progress.is_cancelled = false;
    persistence->keeper = thread_start("keeper", keep, persistence);
}

static void stop_keeper(Persistence *persistence) {
    persistence->keeper_stops = true;
    persistence->progress.is_cancelled = true;
    bell_ring(&persistence->bell);
    pthread_join(persistence->keeper, nullptr);
    persistence->progress.is_cancelled = false;
}

void persistence_start(Persistence *persistence) {
    if (persistence->source.size <= QUICK_LOAD_BYTES) load(persistence);
    start_keeper(persistence);
}

// A dump that the `save` setting asks for may fail, as long as the log has everything.
static bool make_safe(Persistence *persistence, StopOptions options) {
    Saver *saver = &persistence->saver;
    if (saver->job) {
        saver->job->is_cancelled = true;
        await_job(persistence);
    }
    bool logs = saver->log_mode != LOG_OFF;
    // What the log cannot take now was never acknowledged.
    if (logs) (void)!journal_sync(persistence->journal);
    if (logs && !saver_log_is_sound(saver)) {
        saver_start_rewrite(saver);
        await_job(persistence);
    }
    bool is_logged = saver_log_is_sound(saver);
    if (!options.saves && (options.skips_save || !save_rules_exist())) return is_logged || !logs;
    saver_start_dump(saver, persistence->executor->access);
    return await_job(persistence) || (is_logged && !options.saves);
}

bool persistence_prepare_to_stop(Persistence *persistence, StopOptions options) {
    Executor *executor = persistence->executor;
    stop_keeper(persistence);
    executor_enter_exclusive(executor);
    engine_set_obstacle(executor->engine, OBSTACLE_STOPPING, true);
    bool may_stop = is_loading(persistence) || make_safe(persistence, options) || options.is_forced;
    engine_set_obstacle(executor->engine, OBSTACLE_STOPPING, may_stop);
    executor_leave(executor);
    if (!may_stop) start_keeper(persistence);
    return may_stop;
}

void persistence_stop(Persistence *persistence) {
    executor_enter_exclusive(persistence->executor);
    (void)!saver_switch_log(&persistence->saver, false, nullptr);
    executor_leave(persistence->executor);
}

void persistence_free(Persistence *persistence) {
    journal_free(persistence->journal);
    saver_destroy(&persistence->saver);
    manifest_free(&persistence->source.manifest);
    bell_destroy(&persistence->bell);
    mem_free(persistence);
}

static void drop_data(Executor *executor) {
    for (uint32_t db = 0; db < executor->engine->store->databases_used; db++)
        database_flush(executor, db);
}

// Nothing is journalled, since the data stays what it was. For that, expired keys must stay too.
bool persistence_reload(Persistence *persistence, Executor *executor, Buffer *error) {
    Saver *saver = &persistence->saver;
    if (saver_is_dumping(saver)) {
        buffer_printf(error, "Background save already in progress");
        return false;
    }
    if (!saver_dump_now(saver, executor->access, error)) return false;
    drop_data(executor);
    saver->changes_saved += saver_unsaved_changes(saver);
    Loader loader =
        loader_start(executor, &(LoadProgress){}, file_info(data_dump_path()).size, error);
    if (load_dump(&loader, data_dump_path(), INT64_MIN)) return true;
    log_warning("%s", buffer_text(error));
    _exit(EXIT_FAILURE);
}

bool persistence_begin_replacing(Persistence *persistence, Executor *executor) {
    Saver *saver = &persistence->saver;
    if (saver->job) {
        saver->job->is_cancelled = true;
        if (!saver->job->is_done) return false;
        saver_finish_job(saver);
    }
    (void)!saver_switch_log(saver, false, nullptr);
    engine_set_obstacle(executor->engine, OBSTACLE_LOADING, true);
    drop_data(executor);
    tracking_flush(executor->engine);
    return true;
}

void persistence_end_replacing(Persistence *persistence, Executor *executor, bool is_whole) {
    if (!is_whole) {
        drop_data(executor);
        functions_forget(executor);
    }
    executor->stats.changes += counter_get(&persistence->progress.keys);
    Buffer error = {};
    if (!saver_switch_log(&persistence->saver, setting_is_on(&log_is_wanted), &error))
        log_warning("Cannot start the log again: %s", buffer_text(&error));
    buffer_free(&error);
    engine_set_obstacle(executor->engine, OBSTACLE_LOADING, false);
}
