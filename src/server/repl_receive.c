// A full synchronisation, on the replica. The snapshot is read as it arrives, and the old data is
// served until it is known to be whole and readable.
//
// A replica without keys stages the new ones meanwhile. One that has keys might lack the memory for
// both, so it only checks the snapshot, copies it to a file, and loads that afterwards.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number.h"
#include "persist/rdb_file.h"
#include "server/persistence.h"
#include "server/repl_upstream.h"
#include "server/server.h"
#include "server/snapshot_stage.h"

constexpr int MARK_SIZE = 40;
constexpr int PATIENCE_MS = 1000;

typedef struct Transfer {
    RdbSource source;
    Upstream *upstream;
    int64_t size;         // As announced; -1 if a mark was,
    char mark[MARK_SIZE]; // which will follow the snapshot.
    int64_t received;
    bool has_ended;
    Path path;
    int fd; // Of the copy, or -1.
    SnapshotStage stage;
    StreamPosition position;
} Transfer;

static bool read_announcement(Transfer *transfer) {
    Wire *wire = &transfer->upstream->wire;
    Slice line, marked = SLICE("$EOF:");
    if (!wire_read_line(wire, &line)) return false;
    if (slice_starts_with(line, marked) && line.size == marked.size + MARK_SIZE) {
        transfer->size = -1;
        memcpy(transfer->mark, line.data + marked.size, MARK_SIZE);
    } else if (line.data[0] != '$' || !slice_to_int64(slice_from(line, 1), &transfer->size) ||
               transfer->size < 0) {
        return wire_fail(wire, "in place of a snapshot came: %.*s", SLICE_PRINT(line));
    }
    counter_set(&transfer->upstream->snapshot_size, transfer->size);
    return true;
}

// The start of the input that is certainly part of the snapshot.
static Slice next_part(Transfer *transfer, Slice input) {
    if (transfer->size >= 0) {
        size_t left = (size_t)(transfer->size - transfer->received);
        transfer->has_ended = input.size >= left;
        return slice_prefix(input, left);
    }
    const char *mark = memmem(input.data, input.size, transfer->mark, MARK_SIZE);
    transfer->has_ended = mark != nullptr;
    return slice_prefix(input, mark ? (size_t)(mark - input.data)
                                    : input.size - MIN(input.size, MARK_SIZE));
}

static bool read_part(RdbSource *source, Buffer *out) {
    Transfer *transfer = CONTAINER_OF(source, Transfer, source);
    Wire *wire = &transfer->upstream->wire;
    if (transfer->has_ended || wire->error.size > 0) return false;
    Slice part = next_part(transfer, buffer_slice(&wire->input));
    if (part.size == 0 && !transfer->has_ended) return wire_receive(wire, PATIENCE_MS);
    if (transfer->fd >= 0 && !file_write_at(transfer->fd, part, (uint64_t)transfer->received))
        return file_fail(&wire->error, "write", transfer->path.text);
    buffer_append(out, part);
    transfer->received += (int64_t)part.size;
    counter_set(&transfer->upstream->snapshot_received, transfer->received);
    bool has_mark = transfer->has_ended && transfer->size < 0;
    buffer_drop(&wire->input, part.size + (has_mark ? MARK_SIZE : 0));
    return true;
}

static void take_field(Transfer *transfer, const RdbRecord *field, RdbReader *reader) {
    int64_t db;
    if (!slice_is(field->name, POSITION_DB_FIELD) || !slice_to_int64(field->text, &db) || db < 0)
        return;
    if (db < transfer->upstream->executor->engine->store->database_count)
        transfer->position.db = (uint32_t)db;
    else rdb_fail(reader, "its stream is in a database past the setting `databases`");
}

static bool read_snapshot(Transfer *transfer) {
    Buffer *error = &transfer->upstream->wire.error;
    RdbFile rdb = rdb_file_open_source(&transfer->source);
    for (RdbRecord record; rdb_file_next(&rdb, &record);) {
        if (record.kind == RDB_RECORD_FIELD) take_field(transfer, &record, &rdb.reader);
        else snapshot_stage_take(&transfer->stage, &record, &rdb.reader);
    }
    if (rdb_failed(&rdb.reader) && error->size == 0) {
        buffer_printf(error, "its snapshot cannot be loaded: ");
        rdb_file_explain(&rdb, error);
    }
    rdb_file_close(&rdb);
    Buffer ignored = {};
    while (read_part(&transfer->source, &ignored)) ignored.size = 0; // Up to the mark.
    buffer_free(&ignored);
    return error->size == 0;
}

static bool has_keys(const Access *access) {
    for (uint32_t db = 0; db < access->store->databases_used; db++)
        if (store_tally(access, db).keys > 0) return true;
    return false;
}

static bool prepare(Transfer *transfer) {
    Upstream *upstream = transfer->upstream;
    if (!upstream_enter(upstream)) return false;
    transfer->stage.drops_keys = has_keys(upstream->executor->access);
    executor_leave(upstream->executor);
    if (!transfer->stage.drops_keys) return true;
    unlink(transfer->path.text);
    transfer->fd = open(transfer->path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return transfer->fd >= 0 || file_fail(&upstream->wire.error, "create", transfer->path.text);
}

// Leaves the keyspace empty, with clients getting LOADING.
static bool drop_data(Upstream *upstream, Persistence *persistence) {
    constexpr int JOB_POLL_MS = 2;
    for (;;) {
        if (!upstream_enter(upstream)) return false;
        bool is_dropped = persistence_begin_replacing(persistence, upstream->executor);
        if (is_dropped)
            replication_start_at(upstream->replication, &(StreamPosition){.id = history_id_draw()});
        upstream_leave_as(upstream, UPSTREAM_LOADING);
        if (is_dropped) return true;
        poll(nullptr, 0, JOB_POLL_MS);
    }
}

static bool replace_data(Transfer *transfer) {
    Upstream *upstream = transfer->upstream;
    Executor *executor = upstream->executor;
    Persistence *persistence = executor->engine->server->persistence;
    if (!drop_data(upstream, persistence)) return false;
    Loader loader = loader_start(executor, &persistence->progress, (uint64_t)transfer->received,
                                 &upstream->wire.error);
    bool is_loaded = transfer->stage.drops_keys
                         ? load_dump(&loader, transfer->path.text, transfer->stage.now_ms)
                         : load_staged(&loader, &transfer->stage);

    // Only stopping interrupts a load, and then the files of the old data stay as they are.
    if (loader.was_cancelled || !upstream_enter(upstream)) return false;
    persistence_end_replacing(persistence, executor, is_loaded);
    if (is_loaded) replication_start_at(upstream->replication, &transfer->position);
    upstream_leave_as(upstream, is_loaded ? UPSTREAM_CONNECTED : UPSTREAM_DOWN);
    return is_loaded;
}

bool upstream_receive_snapshot(Upstream *upstream, StreamPosition position) {
    // Expired keys stay, since the primary says when they go.
    Transfer transfer = {.source.read = read_part,
                         .upstream = upstream,
                         .path = data_received_path(),
                         .fd = -1,
                         .stage = snapshot_stage_start(upstream->executor, INT64_MIN),
                         .position = position};
    upstream->wire.error.size = 0;
    counter_set(&upstream->snapshot_size, -1);
    counter_set(&upstream->snapshot_received, 0);
    bool is_loaded = read_announcement(&transfer) && prepare(&transfer) &&
                     read_snapshot(&transfer) && replace_data(&transfer);
    snapshot_stage_free(&transfer.stage);
    if (transfer.fd >= 0) close(transfer.fd);
    unlink(transfer.path.text);
    counter_set(&upstream->heard_ms, clock_monotonic_ms());
    if (is_loaded) log_notice("Loaded the primary's snapshot");
    return is_loaded;
}
