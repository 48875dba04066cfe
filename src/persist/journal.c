#include "persist/journal.h"

#include <errno.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/check.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/mem.h"
#include "base/setting.h"
#include "base/thread.h"
#include "base/transit.h"
#include "resp/writer.h"

enum { SYNC_ALWAYS, SYNC_EVERY_SECOND, SYNC_NEVER };

SETTING(sync_policy, .name = "appendfsync", .kind = SETTING_CHOICE,
        .choices = CHOICES("always", "everysec", "no"), .initial = "everysec",
        .summary = "When the log is forced to the disk: before each reply, each second, or never.");

constexpr int SYNC_INTERVAL_MS = 1000;
constexpr int RETRY_INTERVAL_MS = 100;
constexpr int REFUSAL_MS = 250;
constexpr int DB_UNKNOWN = -1;
constexpr int64_t USUAL_BUFFER_BYTES = 128 << 10; // More than this is the trace of a burst.

// Each lock guards the group that it starts, and they are taken in this order.
struct Journal { // NOLINT(clang-analyzer-optin.performance.Padding): appenders get their own line.
    JournalHooks hooks;
    pthread_t thread;
    Bell bell;
    _Atomic bool sync_wanted, stopping;

    pthread_mutex_t syncing; // While it is held, no descriptor is closed by anyone else.
    _Atomic uint64_t synced;

    pthread_mutex_t writing;
    LogFile file, previous_file; // The second still awaits its last sync.
    Buffer block;                // Taken from `pending`, and not yet written.
    TransitShare block_share;
    bool is_confirmed;
    bool has_lost_data; // A sync of this log has failed. `sync_error` may be from the one before.
    int write_error, room_error;
    uint64_t refused_bytes; // Room that was expected and not there. It is wanted until this time.
    int64_t refused_until_ms;
    _Atomic uint64_t roomy_end; // Up to this position there is room to spare.
    _Atomic int sync_error, error;
    _Atomic bool is_failing; // An error other than being short of room.
    _Atomic uint64_t written;

    alignas(CACHE_LINE) Lock appending;
    Buffer pending;
    TransitShare pending_share;
    int64_t db;
    _Atomic uint64_t end;
};

static void count_transit(TransitShare *share, const Buffer *buffer) {
    transit_set(share, (int64_t)buffer->capacity - USUAL_BUFFER_BYTES);
}

void journal_append(void *context, uint32_t first_db, uint32_t last_db, Slice effects) {
    Journal *journal = context;
    lock_acquire(&journal->appending);
    size_t size_before = journal->pending.size;
    if (UNLIKELY(journal->db != first_db)) {
        Digits digits;
        Slice select[] = {SLICE("SELECT"), slice_from_int64(&digits, first_db)};
        resp_request(&journal->pending, select, COUNT_OF(select));
    }
    journal->db = last_db;
    buffer_append(&journal->pending, effects);
    count_transit(&journal->pending_share, &journal->pending);
    atomic_store_explicit(&journal->end, journal->end + journal->pending.size - size_before,
                          memory_order_release);
    lock_release(&journal->appending);
}

// The callers of these five functions hold `writing`.
static void publish_error(Journal *journal) {
    int error = journal->sync_error    ? journal->sync_error
                : journal->write_error ? journal->write_error
                                       : journal->room_error;
    journal->is_failing = journal->sync_error || journal->write_error;
    if (error == journal->error) return;
    journal->error = error;
    journal->hooks.error_changed(journal->hooks.context, error);
    bell_ring(&journal->bell);
}

static void reserve_room(Journal *journal, uint64_t expected) {
    if (journal->refused_bytes && clock_monotonic_ms() >= journal->refused_until_ms)
        journal->refused_bytes = 0;
    LogFile *file = &journal->file;
    journal->room_error = log_file_reserve(file, MAX(expected, journal->refused_bytes));
    uint64_t kept = file->size + LOG_ROOM_MIN / 2;
    atomic_store_explicit(&journal->roomy_end, journal->written + MAX(file->reserved, kept) - kept,
                          memory_order_relaxed);
}

// Returns the position at which the block then ends.
static uint64_t take_pending(Journal *journal) {
    lock_acquire(&journal->appending);
    if (journal->block.size == 0) {
        Buffer empty = journal->block;
        journal->block = journal->pending;
        journal->pending = empty;
    } else {
        buffer_append(&journal->block, buffer_slice(&journal->pending));
        journal->pending.size = 0;
    }
    count_transit(&journal->block_share, &journal->block);
    count_transit(&journal->pending_share, &journal->pending);
    uint64_t end = journal->end;
    lock_release(&journal->appending);
    return end;
}

static void free_block(Journal *journal) {
    buffer_free(&journal->block);
    count_transit(&journal->block_share, &journal->block);
}

static bool write_pending(Journal *journal) {
    constexpr size_t BLOCK_KEPT_MAX = 2 << 20;
    if (journal->file.fd < 0) return true;
    uint64_t end = take_pending(journal);
    Buffer *block = &journal->block;
    journal->write_error = block->size ? log_file_append(&journal->file, buffer_slice(block)) : 0;
    if (!journal->write_error) {
        journal->written = end;
        reserve_room(journal, 0);
        if (block->capacity > BLOCK_KEPT_MAX) free_block(journal);
        block->size = 0;
    }
    publish_error(journal);
    return !journal->write_error;
}

// A refusal lasts a moment, or it could end before the requests that it is meant for are looked at.
void journal_expect(Journal *journal, uint64_t bytes) {
    if (LIKELY(journal->end + bytes <= journal->roomy_end) || journal->error) return;
    pthread_mutex_lock(&journal->writing);
    if (journal->file.fd >= 0) {
        reserve_room(journal, journal_unwritten(journal) + bytes);
        if (journal->room_error) {
            journal->refused_bytes = journal_unwritten(journal) + bytes;
            journal->refused_until_ms = clock_monotonic_ms() + REFUSAL_MS;
        }
        publish_error(journal);
    }
    pthread_mutex_unlock(&journal->writing);
}

static int sync_file(LogFile file) { return file.fd < 0 || fdatasync(file.fd) == 0 ? 0 : errno; }

// The caller holds `syncing`.
static bool write_and_sync(Journal *journal) {
    pthread_mutex_lock(&journal->writing);
    bool is_written = write_pending(journal), is_confirmed = journal->is_confirmed;
    LogFile file = journal->file, previous_file = journal->previous_file;
    journal->previous_file = LOG_FILE_NONE;
    uint64_t written = journal->written;
    pthread_mutex_unlock(&journal->writing);

    int error = sync_file(previous_file);
    log_file_close(&previous_file);
    if (!error && written > journal->synced) error = sync_file(file);
    if (error) {
        pthread_mutex_lock(&journal->writing);
        journal->sync_error = error;
        journal->has_lost_data = true;
        journal->is_confirmed = false;
        publish_error(journal);
        pthread_mutex_unlock(&journal->writing);
    } else if (is_confirmed) {
        journal->synced = written;
    }
    return is_written && !error && (is_confirmed || !journal->sync_error);
}

bool journal_sync(Journal *journal) {
    pthread_mutex_lock(&journal->syncing);
    bool is_synced = write_and_sync(journal);
    pthread_mutex_unlock(&journal->syncing);
    return is_synced;
}

bool journal_commit_would_sync(const Journal *journal) {
    return setting_number(&sync_policy) == SYNC_ALWAYS && journal->synced < journal->end;
}

// After a failure only the journal's own thread tries again, so reads do not wait for a sick disk.
bool journal_commit(Journal *journal) {
    uint64_t end = journal->end;
    bool syncs = setting_number(&sync_policy) == SYNC_ALWAYS;
    _Atomic uint64_t *done = syncs ? &journal->synced : &journal->written;
    if (*done >= end) return true;
    if (journal->is_failing) return false;
    pthread_mutex_t *mutex = syncs ? &journal->syncing : &journal->writing;
    pthread_mutex_lock(mutex);
    bool is_safe = *done >= end || (syncs ? write_and_sync(journal) : write_pending(journal));
    pthread_mutex_unlock(mutex);
    return is_safe;
}

void journal_sync_soon(Journal *journal) {
    journal->sync_wanted = true;
    bell_ring(&journal->bell);
}

static void *keep_syncing(void *argument) {
    Journal *journal = argument;
    int64_t sync_at_ms = 0;
    while (!journal->stopping) {
        int64_t now_ms = clock_monotonic_ms();
        bool is_due = now_ms >= sync_at_ms;
        if (is_due) sync_at_ms = now_ms + SYNC_INTERVAL_MS;
        bool is_wanted = atomic_exchange(&journal->sync_wanted, false);
        if (is_wanted || (is_due && setting_number(&sync_policy) != SYNC_NEVER)) {
            if (journal_sync(journal) && is_wanted) journal->hooks.synced(journal->hooks.context);
            continue;
        }
        pthread_mutex_lock(&journal->writing);
        write_pending(journal);
        pthread_mutex_unlock(&journal->writing);
        bell_wait(&journal->bell, journal->error ? RETRY_INTERVAL_MS : sync_at_ms - now_ms);
    }
    return nullptr;
}

Journal *journal_new(JournalHooks hooks) {
    Journal *journal = mem_zalloc_aligned(sizeof *journal);
    pthread_mutex_init(&journal->syncing, nullptr);
    pthread_mutex_init(&journal->writing, nullptr);
    bell_init(&journal->bell);
    journal->file = journal->previous_file = LOG_FILE_NONE;
    journal->roomy_end = UINT64_MAX;
    journal->hooks = hooks;
    journal->thread = thread_start("log-sync", keep_syncing, journal);
    return journal;
}

void journal_free(Journal *journal) {
    journal->stopping = true;
    bell_ring(&journal->bell);
    pthread_join(journal->thread, nullptr);
    ASSERT(journal->file.fd < 0);
    free_block(journal);
    buffer_free(&journal->pending);
    count_transit(&journal->pending_share, &journal->pending);
    bell_destroy(&journal->bell);
    pthread_mutex_destroy(&journal->syncing);
    pthread_mutex_destroy(&journal->writing);
    mem_free(journal);
}

uint64_t journal_end(const Journal *journal) { return journal->end; }
uint64_t journal_synced(const Journal *journal) { return journal->synced; }

uint64_t journal_unwritten(const Journal *journal) {
    uint64_t written = journal->written;
    return journal->end - written;
}

int journal_error(const Journal *journal) { return journal->error; }
bool journal_is_broken(const Journal *journal) { return journal->sync_error != 0; }

LogFile journal_file(Journal *journal) {
    pthread_mutex_lock(&journal->writing);
    LogFile file = journal->file;
    pthread_mutex_unlock(&journal->writing);
    return file;
}

// Each file starts with a SELECT, since the files before it will be deleted.
static void use_file(Journal *journal, LogFile file) {
    journal->file = file;
    journal->db = DB_UNKNOWN;
    journal->roomy_end = file.fd < 0 ? UINT64_MAX : 0;
}

bool journal_continue_in(Journal *journal, LogFile file) {
    pthread_mutex_lock(&journal->writing);
    bool is_complete = write_pending(journal);
    if (is_complete) {
        ASSERT(journal->previous_file.fd < 0);
        journal->previous_file = journal->file;
        file.seam = (LogSeam){journal->file.sequence, journal->file.size};
        use_file(journal, file);
    }
    pthread_mutex_unlock(&journal->writing);
    return is_complete;
}

void journal_start_in(Journal *journal, LogFile file) {
    pthread_mutex_lock(&journal->syncing);
    pthread_mutex_lock(&journal->writing);
    log_file_close(&journal->previous_file);
    log_file_close(&journal->file);
    use_file(journal, file);
    journal->written = take_pending(journal);
    free_block(journal);
    journal->is_confirmed = journal->has_lost_data = false;
    journal->write_error = journal->room_error = 0;
    if (file.fd < 0) {
        journal->sync_error = 0;
        journal->synced = journal->written;
    }
    publish_error(journal);
    pthread_mutex_unlock(&journal->writing);
    pthread_mutex_unlock(&journal->syncing);
}

void journal_confirm(Journal *journal) {
    pthread_mutex_lock(&journal->writing);
    if (!journal->has_lost_data) {
        journal->is_confirmed = true;
        journal->sync_error = 0;
        publish_error(journal);
    }
    pthread_mutex_unlock(&journal->writing);
    journal_sync_soon(journal);
}
