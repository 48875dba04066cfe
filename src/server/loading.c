#include "server/loading.h"

#include "base/log.h"
#include "commands/batch.h"
#include "persist/log_folder.h"
#include "persist/log_format.h"
#include "persist/rdb_file.h"

Loader loader_start(Executor *executor, LoadProgress *progress, uint64_t total_bytes,
                    Buffer *error) {
    counter_set(&progress->started_ms, clock_unix_ms());
    counter_set(&progress->total_bytes, (int64_t)total_bytes);
    counter_set(&progress->loaded_bytes, 0);
    counter_set(&progress->keys, 0);
    counter_set(&progress->expired_keys, 0);
    return (Loader){executor, progress, error, .reported_ms = clock_unix_ms()};
}

// False if the load is to stop.
static bool note_progress(Loader *loader, MappedFile *file, size_t offset) {
    constexpr int STEP_BYTES = 64 << 10;
    constexpr int REPORT_INTERVAL_MS = 1000;
    LoadProgress *progress = loader->progress;
    int64_t loaded = (int64_t)(loader->earlier_bytes + offset);
    if (loaded - counter_get(&progress->loaded_bytes) < STEP_BYTES) return true;
    int64_t now_ms = clock_unix_ms();
    counter_set(&progress->loaded_bytes, loaded);
    file_release(file, offset);
    if (now_ms - loader->reported_ms >= REPORT_INTERVAL_MS) {
        loader->reported_ms = now_ms;
        int64_t total = MAX(counter_get(&progress->total_bytes), loaded + 1);
        log_notice("Loading: %d%% of %.1f MB", (int)(100 * loaded / total), (double)total / 1e6);
    }
    loader->was_cancelled = progress->is_cancelled;
    if (loader->was_cancelled) buffer_printf(loader->error, "Loading was cancelled");
    return loader->error->size == 0;
}

static void install(Loader *loader, SnapshotStage *stage, RdbReader *reader) {
    snapshot_stage_install(stage, reader);
    counter_add(&loader->progress->keys, stage->key_count);
    counter_add(&loader->progress->expired_keys, stage->expired_count);
}

bool load_staged(Loader *loader, SnapshotStage *stage) {
    RdbReader reader = {};
    install(loader, stage, &reader);
    if (rdb_failed(&reader))
        buffer_printf(loader->error, "Cannot load the snapshot: %s", buffer_text(&reader.error));
    rdb_reader_free(&reader);
    return loader->error->size == 0;
}

// Sets `*size` to where the snapshot ends.
static bool load_snapshot(Loader *loader, const char *path, MappedFile *file, int64_t now_ms,
                          size_t *size) {
    RdbFile rdb = rdb_file_open(file->bytes);
    if (loader->earlier_bytes > 0) rdb_fail(&rdb.reader, "only a log's base may be a snapshot");
    SnapshotStage stage = snapshot_stage_start(loader->executor, now_ms);
    for (RdbRecord record; rdb_file_next(&rdb, &record);) {
        snapshot_stage_take(&stage, &record, &rdb.reader);
        if (!note_progress(loader, file, rdb_file_offset(&rdb))) break;
    }
    if (loader->error->size == 0 && !rdb_failed(&rdb.reader)) install(loader, &stage, &rdb.reader);
    if (rdb_failed(&rdb.reader)) {
        Path absolute = path_absolute(path);
        buffer_printf(loader->error, "Cannot load %s: ", absolute.text);
        rdb_file_explain(&rdb, loader->error);
        buffer_printf(loader->error, ". To verify it, run: ondol-server --check %s", absolute.text);
    }
    *size = rdb_file_offset(&rdb);
    snapshot_stage_free(&stage);
    rdb_file_close(&rdb);
    return loader->error->size == 0;
}

bool load_dump(Loader *loader, const char *path, int64_t now_ms) {
    MappedFile file;
    if (!file_map(path, &file, loader->error)) return false;
    bool is_loaded = load_snapshot(loader, path, &file, now_ms, &(size_t){});
    file_unmap(&file);
    return is_loaded;
}

typedef struct Replay {
    Loader *loader;
    const char *path;
    Session session;
    RequestBatch batch;
} Replay;

// The first error among the replies, if they are taken as lines.
static Slice find_error(Slice replies) {
    const char *line = replies.size > 0 && replies.data[0] == '-' ? replies.data : nullptr;
    if (!line && (line = memmem(replies.data, replies.size, "\r\n-", 3))) line += 2;
    if (!line) return SLICE("it has no place in a log");
    Slice error = slice_from(replies, (size_t)(line + 1 - replies.data));
    return slice_prefix(error,
                        (size_t)((const char *)memchr(error.data, '\r', error.size) - error.data));
}

// Only commands that succeeded are logged, so one that fails now would leave the data wrong.
static bool replay_commands(Replay *replay, Slice commands, size_t offset) {
    Executor *executor = replay->loader->executor;
    Session *session = &replay->session;
    RequestBatch *batch = &replay->batch;
    int64_t errors_before = executor->stats.error_replies;
    while (commands.size > 0) {
        buffer_clear(&session->output);
        bool is_readable =
            request_read_batch(batch, commands, LOG_REQUEST_LIMITS, &(RequestProgress){});
        size_t done = is_readable ? batch_run(executor, session, batch) : 0;
        if (done == 0 || session->halted || executor->stats.error_replies != errors_before) {
            Path absolute = path_absolute(replay->path);
            buffer_printf(replay->loader->error,
                          "Cannot replay %s: a command at or soon after offset %zu fails: %.*s",
                          absolute.text, offset,
                          SLICE_PRINT(find_error(buffer_slice(&session->output))));
            return false;
        }
        offset += batch->requests[done - 1].end;
        commands = slice_from(commands, batch->requests[done - 1].end);
    }
    return true;
}

static bool replay_file(Loader *loader, const char *path, MappedFile *file, size_t start,
                        size_t end) {
    Replay replay = {.loader = loader, .path = path};
    session_init(&replay.session, loader->executor);
    replay.session.flags = SESSION_REPLAY;
    LogReader log;
    log_reader_open(&log, slice_prefix(file->bytes, end), start);
    bool is_replayed = true;
    for (Slice commands; is_replayed && log_reader_next(&log, &commands);)
        is_replayed = replay_commands(&replay, commands, log.offset - commands.size) &&
                      note_progress(loader, file, log.offset);
    log_reader_close(&log);
    request_batch_free(&replay.batch);
    session_close(&replay.session, loader->executor);
    return is_replayed;
}

// Reads the commands through without running them, and sets `*end` to where the sound ones end.
static bool verify(Loader *loader, const char *path, MappedFile *file, size_t start,
                   bool may_be_torn, size_t *end) {
    LogReader log;
    log_reader_open(&log, file->bytes, start);
    for (Slice commands; log_reader_next(&log, &commands);) file_release(file, log.offset);
    bool is_damaged = log.state == LOG_DAMAGED;
    bool is_sound = log.state == LOG_WHOLE || (!is_damaged && may_be_torn);
    if (!is_sound) {
        Path absolute = path_absolute(path);
        buffer_printf(loader->error,
                      "%s is damaged at offset %zu: %s. To cut the log there and keep a copy of "
                      "the rest, run: ondol-server --check %s --repair",
                      absolute.text, is_damaged ? log.damage_offset : log.whole_size,
                      is_damaged ? log.damage : "it stops short, and the log goes on after it",
                      absolute.text);
    }
    *end = log.whole_size;
    log_reader_close(&log);
    return is_sound;
}

static bool cut_torn_end(Loader *loader, const char *path, size_t end) {
    size_t size = file_info(path).size;
    Path copy;
    if (end == size) return true;
    if (!file_cut(path, end, &copy, loader->error)) return false;
    log_warning("%s ended in a torn write, as a crash can leave it. It is truncated at offset %zu, "
                "and the %zu bytes after that are set aside in %s",
                path, end, size - end, copy.text);
    return true;
}

// Sets `*end` to where what was loaded ends.
static bool load_log_file(Loader *loader, const char *path, bool may_be_torn, size_t *end) {
    MappedFile file;
    if (!file_map(path, &file, loader->error)) return false;
    size_t start = 0;
    bool is_loaded = (!file_starts_with_snapshot(path, file.bytes) ||
                      load_snapshot(loader, path, &file, INT64_MIN, &start)) &&
                     verify(loader, path, &file, start, may_be_torn, end) &&
                     replay_file(loader, path, &file, start, *end);
    loader->earlier_bytes += file.bytes.size;
    file_unmap(&file);
    return is_loaded;
}

// Parts are synced in order, so nothing after a gap was. The last goes first, so that the gap stays
// in view if this is interrupted.
static bool cut_parts_after(Loader *loader, const Manifest *manifest, const LogPart *part) {
    log_warning("%s has lost its end, as a power cut can leave it, so the log ends there",
                part->name);
    for (const LogPart *later = &manifest->parts.items[manifest->parts.count - 1]; later > part;
         later--) {
        Path path = manifest_part_path(manifest, later);
        if (later->kind != PART_HISTORY && !cut_torn_end(loader, path.text, 0)) return false;
    }
    return true;
}

bool load_log(Loader *loader, const Manifest *manifest) {
    VECTOR_EACH (&manifest->parts, part) {
        if (part->kind == PART_HISTORY) continue;
        Path path = manifest_part_path(manifest, part);
        LogSequel sequel = log_folder_sequel(manifest, part);
        size_t end;
        if (!load_log_file(loader, path.text, !sequel.has_commands || sequel.size_owed, &end) ||
            (end < sequel.size_owed && !cut_parts_after(loader, manifest, part)) ||
            !cut_torn_end(loader, path.text, end))
            return false;
    }
    return true;
}

bool load_single_log(Loader *loader, const char *path) {
    size_t end;
    return load_log_file(loader, path, true, &end) && cut_torn_end(loader, path, end);
}
