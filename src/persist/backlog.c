#include "persist/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/check.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/thread.h"
#include "base/transit.h"
#include "base/vector.h"
#include "persist/file.h"
#include "resp/writer.h"

constexpr int CHUNK_BYTES = 256 << 10;
constexpr int64_t LAG_IN_MEMORY_BYTES = 4 << 20; // A moment's lag costs no disk.
constexpr int64_t TRIM_INTERVAL_MS = 1000;

// The lock order is that of the first two groups below.
struct Backlog {
    pthread_mutex_t retaining; // While it is held, no byte is dropped and no other reader moves.
    BacklogLimits limits;      // Changing them takes both locks.
    int spill_fd;              // Holds what readers need from before `start`, or is -1.
    int64_t spill_base, spill_start; // The offsets of its first byte, and of the first still there.

    Lock appending;
    VECTOR(char *) chunks; // From `first_chunk` on, they hold `start` to `end`.
    size_t first_chunk;
    int64_t start, end, effects_end; // Changing `start` takes both locks,
    Link readers;                    // and so does changing this list.
    TransitShare beyond_history;
    uint32_t db;
    bool must_select, has_waiting_readers;

    pthread_t thread;
    Bell bell;
    _Atomic bool stopping;
};

static BacklogReader *reader_at(Link *link) { return CONTAINER_OF(link, BacklogReader, link); }

// ---- Appending. The static functions' callers hold `appending`.

static void count_transit(Backlog *backlog) {
    int64_t held = (int64_t)(backlog->chunks.count - backlog->first_chunk) * CHUNK_BYTES;
    transit_set(&backlog->beyond_history, held - CHUNK_BYTES - backlog->limits.history_bytes);
}

static void put(Backlog *backlog, Slice bytes) {
    while (bytes.size > 0) {
        size_t used = (size_t)(backlog->end - backlog->start) % CHUNK_BYTES;
        if (used == 0) {
            vector_push(&backlog->chunks, mem_alloc(CHUNK_BYTES));
            count_transit(backlog);
            bell_ring(&backlog->bell);
        }
        size_t size = MIN(bytes.size, CHUNK_BYTES - used);
        memcpy(backlog->chunks.items[backlog->chunks.count - 1] + used, bytes.data, size);
        backlog->end += (int64_t)size;
        bytes = slice_from(bytes, size);
    }
}

static void put_select(Backlog *backlog, uint32_t db) {
    Buffer request = {};
    Digits digits;
    resp_request(&request, (Slice[]){SLICE("SELECT"), slice_from_int64(&digits, db)}, 2);
    put(backlog, buffer_slice(&request));
    buffer_free(&request);
    backlog->must_select = false;
}

static void wake_readers(Backlog *backlog) {
    if (!backlog->has_waiting_readers) return;
    backlog->has_waiting_readers = false;
    for (Link *link = backlog->readers.next; link != &backlog->readers; link = link->next) {
        BacklogReader *reader = reader_at(link);
        if (reader->is_waiting) reader->wake(reader);
        reader->is_waiting = false;
    }
}

static void put_effects(Backlog *backlog, Slice effects, uint32_t last_db) {
    put(backlog, effects);
    backlog->db = last_db;
    backlog->effects_end = backlog->end;
    wake_readers(backlog);
}

void backlog_append_effects(void *context, uint32_t first_db, uint32_t last_db, Slice effects) {
    Backlog *backlog = context;
    lock_acquire(&backlog->appending);
    if (UNLIKELY(backlog->must_select || backlog->db != first_db)) put_select(backlog, first_db);
    put_effects(backlog, effects, last_db);
    lock_release(&backlog->appending);
}

void backlog_append_relayed(Backlog *backlog, Slice requests, uint32_t last_db) {
    lock_acquire(&backlog->appending);
    put_effects(backlog, requests, last_db);
    lock_release(&backlog->appending);
}

void backlog_append_control(Backlog *backlog, Slice request) {
    lock_acquire(&backlog->appending);
    put(backlog, request);
    wake_readers(backlog);
    lock_release(&backlog->appending);
}

void backlog_select_again(Backlog *backlog) {
    lock_acquire(&backlog->appending);
    backlog->must_select = true;
    lock_release(&backlog->appending);
}

// ---- Reading

static void lock_both(Backlog *backlog) {
    pthread_mutex_lock(&backlog->retaining);
    lock_acquire(&backlog->appending);
}

static void unlock_both(Backlog *backlog) {
    lock_release(&backlog->appending);
    pthread_mutex_unlock(&backlog->retaining);
}

bool backlog_attach(Backlog *backlog, BacklogReader *reader, int64_t offset) {
    lock_both(backlog);
    bool is_there = offset >= backlog->start && offset <= backlog->end;
    *reader = (BacklogReader){.wake = reader->wake, .offset = offset};
    link_init(&reader->link);
    if (is_there) link_append(&backlog->readers, &reader->link);
    unlock_both(backlog);
    return is_there;
}

void backlog_detach(Backlog *backlog, BacklogReader *reader) {
    lock_both(backlog);
    link_remove(&reader->link);
    unlock_both(backlog);
    bell_ring(&backlog->bell);
}

// What follows the reader's offset in one chunk. If that is nothing, the reader is then waiting.
static Slice next_in_memory(Backlog *backlog, BacklogReader *reader) {
    Slice bytes = SLICE("");
    lock_acquire(&backlog->appending);
    if (reader->offset == backlog->end) {
        reader->is_waiting = backlog->has_waiting_readers = true;
    } else {
        size_t at = (size_t)(reader->offset - backlog->start), skipped = at % CHUNK_BYTES;
        bytes.data = backlog->chunks.items[backlog->first_chunk + at / CHUNK_BYTES] + skipped;
        bytes.size = MIN(CHUNK_BYTES - skipped, (size_t)(backlog->end - reader->offset));
    }
    lock_release(&backlog->appending);
    return bytes;
}

static bool read_spilled(Backlog *backlog, const BacklogReader *reader, Buffer *out, size_t size) {
    size = MIN(size, (size_t)(backlog->start - reader->offset));
    ssize_t got = pread(backlog->spill_fd, buffer_reserve(out, size), size,
                        reader->offset - backlog->spill_base);
    if (got > 0) out->size += (size_t)got;
    return got > 0;
}

bool backlog_read(Backlog *backlog, BacklogReader *reader, Buffer *out, size_t size) {
    size_t size_before = out->size;
    pthread_mutex_lock(&backlog->retaining);
    bool is_read = !reader->is_lost;
    if (is_read && reader->offset < backlog->start)
        is_read = read_spilled(backlog, reader, out, size);
    else if (is_read) buffer_append(out, slice_prefix(next_in_memory(backlog, reader), size));
    reader->offset += (int64_t)(out->size - size_before);
    pthread_mutex_unlock(&backlog->retaining);
    return is_read;
}

BacklogState backlog_state(Backlog *backlog) {
    lock_both(backlog);
    int64_t spilled = backlog->spill_fd < 0 ? 0 : backlog->start - backlog->spill_start;
    BacklogState state = {backlog->start, backlog->end, backlog->effects_end, spilled, backlog->db};
    unlock_both(backlog);
    return state;
}

// ---- Trimming. Only the backlog's thread opens, writes and closes the file.

// Loses the readers that are before `offset`, and returns the lowest offset of the others.
// The caller holds both locks, as for take_oldest_chunk.
static int64_t lose_readers_before(Backlog *backlog, int64_t offset) {
    int64_t needed = backlog->end;
    for (Link *link = backlog->readers.next; link != &backlog->readers; link = link->next) {
        BacklogReader *reader = reader_at(link);
        if (reader->is_lost) continue;
        reader->is_lost = reader->offset < offset;
        if (reader->is_lost) reader->wake(reader);
        else needed = MIN(needed, reader->offset);
    }
    return needed;
}

static char *take_oldest_chunk(Backlog *backlog) {
    char **chunks = backlog->chunks.items, *oldest = chunks[backlog->first_chunk++];
    backlog->start += CHUNK_BYTES;
    if (backlog->first_chunk > backlog->chunks.count / 2) {
        backlog->chunks.count -= backlog->first_chunk;
        memmove(chunks, chunks + backlog->first_chunk, backlog->chunks.count * sizeof *chunks);
        backlog->first_chunk = 0;
    }
    count_transit(backlog);
    return oldest;
}

static bool open_spill(Backlog *backlog, int64_t offset) {
    int fd = file_open_nameless();
    if (fd < 0) return false;
    pthread_mutex_lock(&backlog->retaining);
    backlog->spill_fd = fd;
    backlog->spill_base = backlog->spill_start = offset;
    pthread_mutex_unlock(&backlog->retaining);
    return true;
}

static bool spill(Backlog *backlog, Slice chunk, int64_t offset) {
    if ((backlog->spill_fd >= 0 || open_spill(backlog, offset)) &&
        file_write_at(backlog->spill_fd, chunk, (uint64_t)(offset - backlog->spill_base)))
        return true;
    log_warning("Cannot keep the stream on the disk for a slow replica: %s", strerror(errno));
    return false;
}

// Gives the disk back what no reader needs.
static void shrink_spill(Backlog *backlog, int64_t needed, bool is_useless) {
    constexpr int64_t STEP_BYTES = 16 << 20;
    int fd = backlog->spill_fd;
    if (fd < 0 || (!is_useless && needed - backlog->spill_start < STEP_BYTES)) return;
    pthread_mutex_lock(&backlog->retaining);
    if (is_useless) backlog->spill_fd = -1;
    backlog->spill_start = needed;
    pthread_mutex_unlock(&backlog->retaining);
    int64_t hole = needed - backlog->spill_base;
    if (is_useless) close(fd);
    else (void)!fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, hole);
}

// Takes the oldest chunk out of memory, if it is due. Returns false if it was not.
static bool trim_one(Backlog *backlog) {
    lock_both(backlog);
    int64_t start = backlog->start, after = start + CHUNK_BYTES, newer = backlog->end - after;
    int64_t needed = lose_readers_before(backlog, backlog->end - backlog->limits.lag_bytes);
    bool is_needed = needed < after;
    bool is_due = newer >= MAX(backlog->limits.history_bytes, is_needed ? LAG_IN_MEMORY_BYTES : 1);
    Slice chunk = {is_due ? backlog->chunks.items[backlog->first_chunk] : "", CHUNK_BYTES};
    unlock_both(backlog);

    shrink_spill(backlog, needed, needed >= start);
    if (!is_due) return false;
    bool is_spilled = is_needed && spill(backlog, chunk, start);

    lock_both(backlog);
    char *oldest = nullptr;
    // A reader may have come for it meanwhile.
    if (is_spilled || lose_readers_before(backlog, is_needed ? after : INT64_MIN) >= after)
        oldest = take_oldest_chunk(backlog);
    unlock_both(backlog);
    mem_free(oldest);
    return true;
}

static void *keep_trimming(void *argument) {
    Backlog *backlog = argument;
    while (!backlog->stopping)
        if (!trim_one(backlog)) bell_wait(&backlog->bell, TRIM_INTERVAL_MS);
    return nullptr;
}

// ---- The whole

static void start_thread(Backlog *backlog) {
    backlog->stopping = false;
    backlog->thread = thread_start("backlog", keep_trimming, backlog);
}

// The thread may be writing a chunk out, so it ends first. The backlog is left at `offset`.
static void stop_and_empty(Backlog *backlog, int64_t offset, uint32_t db) {
    backlog->stopping = true;
    bell_ring(&backlog->bell);
    pthread_join(backlog->thread, nullptr);
    lock_both(backlog);
    lose_readers_before(backlog, INT64_MAX);
    for (size_t i = backlog->first_chunk; i < backlog->chunks.count; i++)
        mem_free(backlog->chunks.items[i]);
    vector_free(&backlog->chunks);
    backlog->first_chunk = 0;
    count_transit(backlog);
    backlog->start = backlog->end = backlog->effects_end = offset;
    backlog->db = db;
    unlock_both(backlog);
    shrink_spill(backlog, offset, true);
}

Backlog *backlog_new(BacklogLimits limits) {
    Backlog *backlog = mem_zalloc(sizeof *backlog);
    pthread_mutex_init(&backlog->retaining, nullptr);
    backlog->limits = limits;
    backlog->spill_fd = -1;
    backlog->must_select = true;
    link_init(&backlog->readers);
    bell_init(&backlog->bell);
    start_thread(backlog);
    return backlog;
}

void backlog_free(Backlog *backlog) {
    ASSERT(link_is_alone(&backlog->readers));
    stop_and_empty(backlog, 0, 0);
    bell_destroy(&backlog->bell);
    pthread_mutex_destroy(&backlog->retaining);
    mem_free(backlog);
}

void backlog_restart(Backlog *backlog, int64_t offset, uint32_t db) {
    stop_and_empty(backlog, offset, db);
    start_thread(backlog);
}

void backlog_set_limits(Backlog *backlog, BacklogLimits limits) {
    lock_both(backlog);
    backlog->limits = limits;
    count_transit(backlog);
    unlock_both(backlog);
    bell_ring(&backlog->bell);
}
