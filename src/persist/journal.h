// The journal: every effect of every command, in one order, on its way to the log.
//
// A position in it counts the bytes appended since the process started.
//
// Threads:    Any, except where a function says otherwise. It has a thread of its own, which syncs
//             the log and tries again after a failure.
// Invariants: 1. synced <= written <= end.
//             2. A write that fails loses nothing: its bytes go out first with the next.
//             3. A sync that fails may have lost anything since the one before, and a second try
//                would not tell. The log is then broken until a new one has taken its place.
#pragma once
#include "persist/log_file.h"

typedef struct Journal Journal;

typedef struct JournalHooks {
    void *context;
    // Writes can no longer be made safe, for that errno, or with 0 they can again.
    void (*error_changed)(void *context, int error);
    void (*synced)(void *context); // After each journal_sync_soon that succeeds.
} JournalHooks;

Journal *journal_new(JournalHooks hooks);
void journal_free(Journal *journal); // It has no file.

// An EffectSink's function. The caller holds the locks of the keys concerned.
void journal_append(void *context, uint32_t first_db, uint32_t last_db, Slice effects);

// Comes before requests of this size run, outside the gate. If the disk lacks the room for them,
// the journal reports that now, and so writes are refused before they change anything.
void journal_expect(Journal *journal, uint64_t bytes);

// Makes all that has been appended as safe as `appendfsync` asks, so that replies may leave.
// Threads that arrive together share one write and one sync.
[[nodiscard]] bool journal_commit(Journal *journal);
bool journal_commit_would_sync(const Journal *journal);

[[nodiscard]] bool journal_sync(Journal *journal); // Writes and syncs, whatever the setting.
void journal_sync_soon(Journal *journal);          // The same, by the journal's own thread.

uint64_t journal_end(const Journal *journal);
uint64_t journal_synced(const Journal *journal);
uint64_t journal_unwritten(const Journal *journal); // In bytes.
int journal_error(const Journal *journal);
bool journal_is_broken(const Journal *journal);
LogFile journal_file(Journal *journal); // For its sequence and size alone.

// For the next two, nothing may be appended meanwhile. The journal comes to own the file.

// Goes on in the log's next file. False if the present one cannot be completed.
// A journal_sync must follow before the file changes again.
[[nodiscard]] bool journal_continue_in(Journal *journal, LogFile file);

// Leaves any present file for the first of a new log, or for none. That log's base must hold all
// that has been appended, and nothing counts as synced before journal_confirm says that it does.
void journal_start_in(Journal *journal, LogFile file);

void journal_confirm(Journal *journal);
