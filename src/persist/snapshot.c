#include "persist/snapshot.h"

#include "base/check.h"
#include "base/thread.h"
#include "persist/rdb_value.h"
#include "persist/snapshot_queue.h"
#include "store/keyspace.h"

constexpr size_t LARGE_COUNT = 512;
constexpr size_t LARGE_BYTES = 32 << 10;
constexpr size_t PIECE_BYTES = 128 << 10;

// The walker leaves room in the queue for commands. Those that name their keys are parked at
// the second mark. A script may go past that, and at the third every write is parked.
constexpr size_t QUEUE_FOR_WALKER = 1 << 20;
constexpr size_t QUEUE_FOR_PARKING = 4 << 20;
constexpr size_t QUEUE_MAX = 8 << 20;

// Guarded by the table's partition.
typedef struct TableProgress {
    uint64_t *saved; // A bit for each class. Null until the table is touched, and once it is done.
    uint32_t mask;
    bool is_done;
} TableProgress;

// The snapshot holds on to the Database, so FLUSHDB and SWAPDB need not concern it.
typedef struct DatabaseProgress {
    Database *database;
    uint32_t db;
    TableProgress tables[];
} DatabaseProgress;

// The records that one thread has encoded and not yet queued.
typedef struct Encoder {
    alignas(CACHE_LINE) RdbWriter writer;
    TransitShare share;
    uint32_t db;
} Encoder;

struct Snapshot {
    ChangeGuard guard;
    Store *store;
    VECTOR(DatabaseProgress *) databases;
    Encoder *encoders; // By the id of an Access.
    size_t encoder_count;
    SnapshotQueue queue;
    Access *walker;
    _Atomic bool is_abandoned, has_parked;
    void (*unpark)(void *context);
    void *context;
};

static void queue_records(Snapshot *snapshot, Encoder *encoder) {
    RdbWriter *writer = &encoder->writer;
    if (writer->out.size == 0) return;
    snapshot_queue_add(&snapshot->queue, (Piece){.bytes = writer->out,
                                                 .has_field_deadlines = writer->has_field_deadlines,
                                                 .value = value_none(),
                                                 .weight = writer->out.capacity});
    writer->out = (Buffer){};
    transit_set(&encoder->share, 0);
}

// A huge value weighs no more than the walker's share, so that it holds up no other key's writers.
static void queue_large(Snapshot *snapshot, uint32_t db, const Entry *entry, size_t bytes) {
    Piece piece = {.value = entry->value,
                   .deadline_ms = entry->deadline_ms,
                   .db = db,
                   .weight = entry->key.size + MIN(bytes, QUEUE_FOR_WALKER / 2)};
    buffer_append(&piece.bytes, entry->key);
    pins_add(&snapshot->store->pins, entry->value);
    snapshot_queue_add(&snapshot->queue, piece);
}

// A guess at its size if it is large, and otherwise 0.
static size_t large_size(Value value) {
    if (!value_is_allocated(value)) return 0;
    size_t count = value_type(value)->count(value);
    if (count > LARGE_COUNT) return count * (LARGE_BYTES / LARGE_COUNT);
    size_t bytes = value_memory(value);
    return bytes > LARGE_BYTES ? bytes : 0;
}

static void save_entry(Snapshot *snapshot, Encoder *encoder, uint32_t db, const Entry *entry) {
    size_t bytes = large_size(entry->value);
    if (UNLIKELY(bytes)) {
        queue_large(snapshot, db, entry, bytes);
        return;
    }
    RdbWriter *writer = &encoder->writer;
    if (UNLIKELY(writer->out.size == 0 || encoder->db != db)) {
        buffer_reserve(&writer->out, PIECE_BYTES - MIN(writer->out.size + 1, PIECE_BYTES));
        transit_set(&encoder->share, (int64_t)writer->out.capacity);
        rdb_write_select(writer, db);
        encoder->db = db;
    }
    rdb_write_entry(writer, entry);
    if (writer->out.size >= PIECE_BYTES - PIECE_BYTES / 16) queue_records(snapshot, encoder);
}

// There are no more classes than buckets, so each is one or two whole buckets at first.
static TableProgress *touch_table(DatabaseProgress *database, uint32_t partition) {
    TableProgress *progress = &database->tables[partition];
    if (progress->saved || progress->is_done) return progress;
    size_t buckets = table_bucket_count(&database->database->tables[partition]);
    progress->is_done = buckets == 0;
    if (progress->is_done) return progress;
    progress->mask = (uint32_t)((1ULL << (63 - __builtin_clzll(buckets))) - 1);
    progress->saved = mem_zalloc((progress->mask / 64 + 1) * sizeof(uint64_t));
    return progress;
}

static bool is_saved(const TableProgress *progress, uint32_t class) {
    return progress->is_done || progress->saved[class / 64] >> class % 64 & 1;
}

// A class is one interval of table_scan's order. Only a table that has shrunk has other keys in it.
static void save_class(Snapshot *snapshot, const Access *access, DatabaseProgress *database,
                       uint32_t partition, uint32_t class) {
    TableProgress *progress = &database->tables[partition];
    const Table *table = &database->database->tables[partition];
    ASSERT(access->id <= snapshot->encoder_count);
    Encoder *encoder = &snapshot->encoders[access->id - 1];
    bool has_shrunk = table_bucket_count(table) <= progress->mask;
    uint32_t cursor = class;
    do {
        Entry entry;
        for (TableWalk walk = table_scan(table, &cursor); table_next(&walk, &entry);)
            if (!has_shrunk || (keyhash_bucket_bits(keyhash(entry.key)) & progress->mask) == class)
                save_entry(snapshot, encoder, database->db, &entry);
    } while (cursor != 0 && (cursor & progress->mask) == class);
    progress->saved[class / 64] |= 1ULL << class % 64;
}

// Asks again after the flag is up, or the last piece could leave without seeing it.
static bool parks_at(Snapshot *snapshot, size_t weight) {
    if (snapshot->queue.weight < weight) return false;
    snapshot->has_parked = true;
    return snapshot->queue.weight >= weight;
}

static bool is_overrun(ChangeGuard *guard) {
    return parks_at(CONTAINER_OF(guard, Snapshot, guard), QUEUE_MAX);
}

static bool before_change(ChangeGuard *guard, Access *access, uint32_t db, uint64_t hash,
                          bool may_park) {
    Snapshot *snapshot = CONTAINER_OF(guard, Snapshot, guard);
    DatabaseProgress *database = store_database(access->store, db)->guard_state;
    if (!database || snapshot->is_abandoned) return true;
    uint32_t partition = store_partition_of(access->store, hash);
    const TableProgress *progress = touch_table(database, partition);
    uint32_t class = keyhash_bucket_bits(hash) & progress->mask;
    if (is_saved(progress, class)) return true;

    if (may_park && parks_at(snapshot, QUEUE_FOR_PARKING)) return false;
    save_class(snapshot, access, database, partition, class);
    return true;
}

Snapshot *snapshot_begin(Access *access, const RdbWriter *style, void (*unpark)(void *),
                         void *context) {
    Store *store = access->store;
    ASSERT(access_is_exclusive(access) && !store->guard);
    Snapshot *snapshot = mem_alloc(sizeof *snapshot);
    *snapshot = (Snapshot){.guard = {before_change, is_overrun},
                           .store = store,
                           .encoders = mem_zalloc_aligned(store->accesses.count * sizeof(Encoder)),
                           .encoder_count = store->accesses.count,
                           .unpark = unpark,
                           .context = context};
    for (size_t i = 0; i < snapshot->encoder_count; i++)
        rdb_writer_adopt_style(&snapshot->encoders[i].writer, style);
    snapshot_queue_init(&snapshot->queue);

    for (uint32_t db = 0; db < store->databases_used; db++) {
        if (store_tally(access, db).keys == 0) continue;
        DatabaseProgress *progress =
            mem_zalloc(sizeof *progress + store->partition_count * sizeof(TableProgress));
        progress->db = db;
        progress->database = database_share(store_database(store, db));
        progress->database->guard_state = progress;
        vector_push(&snapshot->databases, progress);
    }
    store->guard = &snapshot->guard;
    return snapshot;
}

// Saves a few classes, from `*class` on. False once the table is done.
static bool walk_step(Snapshot *snapshot, DatabaseProgress *database, uint32_t partition,
                      uint32_t *class) {
    constexpr int STEP_CLASSES = 64;
    constexpr int PREFETCH_AHEAD = 3;
    const Table *table = &database->database->tables[partition];
    TableProgress *progress = touch_table(database, partition);
    if (progress->is_done) return false;
    for (int step = 0; step < STEP_CLASSES && *class <= progress->mask; step++, ++*class) {
        table_prefetch(table, *class + PREFETCH_AHEAD, PREFETCH_BLOCK);
        table_prefetch(table, *class + PREFETCH_AHEAD + progress->mask + 1, PREFETCH_BLOCK);
        if (snapshot->queue.weight >= QUEUE_FOR_WALKER) return true;
        if (!is_saved(progress, *class))
            save_class(snapshot, snapshot->walker, database, partition, *class);
    }
    if (*class <= progress->mask) return true;
    mem_free(progress->saved);
    *progress = (TableProgress){.is_done = true};
    return false;
}

static void walk_table(Snapshot *snapshot, DatabaseProgress *database, uint32_t partition) {
    uint32_t class = 0;
    for (bool has_more = true; has_more && !snapshot->is_abandoned;) {
        snapshot_queue_await_below(&snapshot->queue, QUEUE_FOR_WALKER);
        access_enter(snapshot->walker);
        access_lock(snapshot->walker, partition);
        has_more = walk_step(snapshot, database, partition, &class);
        access_leave(snapshot->walker);
    }
}

static void *walk(void *argument) {
    Snapshot *snapshot = argument;
    VECTOR_EACH (&snapshot->databases, database) {
        for (uint32_t partition = 0; partition < snapshot->store->partition_count; partition++)
            walk_table(snapshot, *database, partition);
    }
    access_enter_exclusive(snapshot->walker);
    snapshot->store->guard = nullptr;
    VECTOR_EACH (&snapshot->databases, database) (*database)->database->guard_state = nullptr;
    access_leave(snapshot->walker);

    for (size_t i = 0; i < snapshot->encoder_count; i++)
        queue_records(snapshot, &snapshot->encoders[i]);
    snapshot_queue_close(&snapshot->queue);
    return nullptr;
}

static void write_piece(const Piece *piece, RdbWriter *writer) {
    if (piece->value.form == VALUE_NONE) {
        writer->has_field_deadlines |= piece->has_field_deadlines;
        rdb_write_raw(writer, buffer_slice(&piece->bytes));
    } else {
        rdb_write_select(writer, piece->db);
        rdb_write_entry(
            writer, &(Entry){buffer_slice(&piece->bytes), piece->value, piece->deadline_ms, false});
    }
}

static void snapshot_free(Snapshot *snapshot) {
    VECTOR_EACH (&snapshot->databases, database) {
        for (uint32_t partition = 0; partition < snapshot->store->partition_count; partition++)
            mem_free((*database)->tables[partition].saved);
        database_free((*database)->database);
        mem_free(*database);
    }
    vector_free(&snapshot->databases);
    mem_free(snapshot->encoders);
    snapshot_queue_destroy(&snapshot->queue);
    mem_free(snapshot);
}

void snapshot_write(Snapshot *snapshot, Access *walker, RdbOutput *output,
                    const _Atomic bool *cancelled) {
    snapshot->walker = walker;
    pthread_t thread = thread_start("snapshot-walk", walk, snapshot);
    for (Piece *piece; (piece = snapshot_queue_take(&snapshot->queue));) {
        if (!output || output->failed || *cancelled) snapshot->is_abandoned = true;
        else write_piece(piece, &output->writer);

        bool was_pinned = piece->value.form != VALUE_NONE;
        if (was_pinned) pins_remove(&snapshot->store->pins, piece->value);
        snapshot_queue_finish(&snapshot->queue, piece);
        bool has_room = snapshot->queue.weight < QUEUE_FOR_PARKING / 2;
        if (was_pinned || (has_room && atomic_exchange(&snapshot->has_parked, false)))
            snapshot->unpark(snapshot->context);
    }
    pthread_join(thread, nullptr);
    snapshot_free(snapshot);
}

void snapshot_write_now(Access *access, RdbWriter *writer) {
    Store *store = access->store;
    for (uint32_t db = 0; db < store->databases_used; db++) {
        if (store_tally(access, db).keys == 0) continue;
        rdb_write_select(writer, db);
        const Table *tables = store_database(store, db)->tables;
        Entry entry;
        for (uint32_t partition = 0; partition < store->partition_count; partition++)
            for (TableWalk walk = table_walk(&tables[partition]); table_next(&walk, &entry);)
                rdb_write_entry(writer, &entry);
    }
}
