// The replication stream: the journal's recent past, for replicas that follow it or come back.
//
// An offset counts the stream's bytes as Redis does. The newest bytes are in memory. Older ones are
// kept only while a reader needs them, and past a bound they move to a file without a name.
//
// Threads:    Any. It has a thread of its own, which does all the writing to that file, so that
//             appending never waits for a disk or a reader.
// Invariants: 1. Bytes below the end never change.
//             2. A reader gets every byte from its offset on, or else learns that it is lost.
#pragma once
#include "base/buffer.h"
#include "base/link.h"

typedef struct Backlog Backlog;

typedef struct BacklogLimits {
    int64_t history_bytes; // Kept although no reader needs them.
    int64_t lag_bytes;     // A reader that falls further behind is lost.
} BacklogLimits;

typedef struct BacklogReader {
    // Called once after a read that found nothing, when there is more; and when the reader is lost.
    // It may take no lock but a mailbox's.
    void (*wake)(struct BacklogReader *reader);

    // The backlog's own.
    Link link;
    int64_t offset;
    bool is_waiting, is_lost;
} BacklogReader;

typedef struct BacklogState {
    int64_t start, end;  // Of what is in memory.
    int64_t effects_end; // Nothing after it changes data.
    int64_t spilled_bytes;
    uint32_t db; // The one that the stream has selected at its end.
} BacklogState;

Backlog *backlog_new(BacklogLimits limits);
void backlog_free(Backlog *backlog); // It has no readers.
void backlog_set_limits(Backlog *backlog, BacklogLimits limits);
BacklogState backlog_state(Backlog *backlog);

// Forgets everything and loses every reader. Nothing may be appended meanwhile.
void backlog_restart(Backlog *backlog, int64_t offset, uint32_t db);

// An EffectSink's function. The caller holds the locks of the keys concerned.
void backlog_append_effects(void *context, uint32_t first_db, uint32_t last_db, Slice effects);
void backlog_append_control(Backlog *backlog, Slice request); // One that changes no data.

// For a replica, which passes its primary's stream on unchanged.
void backlog_append_relayed(Backlog *backlog, Slice requests, uint32_t last_db);

// Has the next effect come after a SELECT, for replicas that do not know the stream's database.
void backlog_select_again(Backlog *backlog);

// False if `offset` is not in memory.
[[nodiscard]] bool backlog_attach(Backlog *backlog, BacklogReader *reader, int64_t offset);
void backlog_detach(Backlog *backlog, BacklogReader *reader);

// Appends to `out` up to `size` of the reader's next bytes. False if the reader is lost.
[[nodiscard]] bool backlog_read(Backlog *backlog, BacklogReader *reader, Buffer *out, size_t size);
