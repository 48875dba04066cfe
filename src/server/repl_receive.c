// A full synchronisation, on the replica. The snapshot goes to a file first, and the old data is
// served until that file is known to be whole and readable.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number.h"
#include "persist/rdb_file.h"
#include "script/functions_rdb.h"
#include "server/persistence.h"
#include "server/repl_upstream.h"
#include "server/server.h"

constexpr int MARK_SIZE = 40;
constexpr int PATIENCE_MS = 1000;

// A snapshot is announced with its size, or with a mark that will follow it.
typedef struct Framing {
    int64_t size; // -1 if there is a mark.
    char mark[MARK_SIZE];
} Framing;

static bool read_framing(Wire *wire, Framing *framing) {
    Slice line, marked = SLICE("$EOF:");
    if (!wire_read_line(wire, &line)) return false;
    if (slice_starts_with(line, marked) && line.size == marked.size + MARK_SIZE) {
        framing->size = -1;
        memcpy(framing->mark, line.data + marked.size, MARK_SIZE);
        return true;
    }
    return (line.data[0] == '$' && slice_to_int64(slice_from(line, 1), &framing->size) &&
            framing->size >= 0) ||
           wire_fail(wire, "in place of a snapshot came: %.*s", SLICE_PRINT(line));
}

// The start of the input that is certainly part of the snapshot.
static Slice next_part(const Framing *framing, Slice input, int64_t received, bool *is_last) {
    if (framing->size >= 0) {
        *is_last = input.size >= (uint64_t)(framing->size - received);
        return slice_prefix(input, (size_t)(framing->size - received));
    }
    const char *mark = memmem(input.data, input.size, framing->mark, MARK_SIZE);
    *is_last = mark != nullptr;
    return slice_prefix(input, mark ? (size_t)(mark - input.data)
                                    : input.size - MIN(input.size, MARK_SIZE));
}

static bool copy_snapshot(Upstream *upstream, int fd, const char *path) {
    Wire *wire = &upstream->wire;
    Framing framing = {};
    if (!read_framing(wire, &framing)) return false;
    counter_set(&upstream->snapshot_size, framing.size);
    for (int64_t received = 0;;) {
        bool is_last;
        Slice part = next_part(&framing, buffer_slice(&wire->input), received, &is_last);
        if (!file_write_at(fd, part, (uint64_t)received))
            return file_fail(&wire->error, "write", path);
        counter_set(&upstream->snapshot_received, received += (int64_t)part.size);
        buffer_drop(&wire->input, part.size + (is_last && framing.size < 0 ? MARK_SIZE : 0));
        if (is_last) return true;
        if (!wire_receive(wire, PATIENCE_MS)) return false;
    }
}

static bool receive_file(Upstream *upstream, const char *path) {
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) return file_fail(&upstream->wire.error, "create", path);
    bool is_copied = copy_snapshot(upstream, fd, path);
    close(fd);
    return is_copied;
}

static bool is_loadable(MappedFile *file, Executor *executor, Buffer *error) {
    RdbFile rdb = rdb_file_open(file->bytes);
    for (RdbRecord record; rdb_file_next(&rdb, &record);) {
        file_release(file, rdb_file_offset(&rdb));
        if (record.kind == RDB_RECORD_FUNCTION)
            functions_try_library(executor, record.text, &rdb.reader);
        if (record.kind != RDB_RECORD_KEY) continue;
        value_free(record.entry.value);
        if (record.db >= executor->engine->store->database_count)
            rdb_fail(&rdb.reader, "its database is past the setting `databases`");
    }
    bool is_sound = !rdb_failed(&rdb.reader);
    if (!is_sound) {
        buffer_printf(error, "its snapshot cannot be loaded: ");
        rdb_file_explain(&rdb, error);
    }
    rdb_file_close(&rdb);
    return is_sound;
}

static bool has_keys(const Access *access) {
    for (uint32_t db = 0; db < access->store->databases_used; db++)
        if (store_tally(access, db).keys > 0) return true;
    return false;
}

// Reading the file through takes time, and is worth it only if there is data to lose.
static bool examine(Upstream *upstream, const char *path, StreamPosition *position) {
    Buffer *error = &upstream->wire.error;
    uint32_t database_count = upstream->executor->engine->store->database_count;
    if (!upstream_enter(upstream)) return false;
    bool has_data = has_keys(upstream->executor->access);
    upstream_leave_as(upstream, UPSTREAM_LOADING);

    MappedFile file;
    if (!file_map(path, &file, error)) return false;
    position->db = position_read(file.bytes).db;
    bool is_sound = !has_data || is_loadable(&file, upstream->executor, error);
    file_unmap(&file);
    return is_sound && (position->db < database_count ||
                        wire_fail(&upstream->wire, "it uses more than our `databases`"));
}

static bool replace_data(Upstream *upstream, const char *path, const StreamPosition *position) {
    constexpr int JOB_POLL_MS = 2;
    Executor *executor = upstream->executor;
    Persistence *persistence = executor->engine->server->persistence;
    for (;;) {
        if (!upstream_enter(upstream)) return false;
        if (persistence_begin_replacing(persistence, executor)) break;
        executor_leave(executor);
        poll(nullptr, 0, JOB_POLL_MS);
    }
    replication_start_at(upstream->replication, &(StreamPosition){.id = history_id_draw()});
    executor_leave(executor);

    // Expired keys stay, since the primary says when they go.
    Loader loader =
        loader_start(executor, &persistence->progress, file_info(path).size, &upstream->wire.error);
    bool is_loaded = load_dump(&loader, path, INT64_MIN);

    // Only stopping interrupts a load, and then the files of the old data stay as they are.
    if (loader.was_cancelled || !upstream_enter(upstream)) return false;
    persistence_end_replacing(persistence, executor, is_loaded);
    if (is_loaded) replication_start_at(upstream->replication, position);
    upstream_leave_as(upstream, is_loaded ? UPSTREAM_CONNECTED : UPSTREAM_DOWN);
    return is_loaded;
}

bool upstream_receive_snapshot(Upstream *upstream, StreamPosition position) {
    Path path = data_transfer_path("received");
    upstream->wire.error.size = 0;
    counter_set(&upstream->snapshot_size, -1);
    counter_set(&upstream->snapshot_received, 0);
    bool is_loaded = receive_file(upstream, path.text) && examine(upstream, path.text, &position) &&
                     replace_data(upstream, path.text, &position);
    unlink(path.text);
    counter_set(&upstream->heard_ms, clock_monotonic_ms());
    if (is_loaded) log_notice("Loaded the primary's snapshot");
    return is_loaded;
}
