// A stream: entries in the order of their IDs, in packed runs (stream_run.h), with the consumer
// groups that read them (stream_group.h) and a memory of recent additions (stream_dedup.h).
//
// Ownership:  A Stream copies what it is given. A StreamEntry or StreamWalk borrows from it until
//             an entry is next added or removed.
// Undoing:    Adding, deleting and trimming entries and removing pending ones are recorded; see
//             undo.h. Whatever else a command does needs a copy first.
// Threads:    No locking inside. Functions that take a const Stream may run side by side.
// Invariants: 1. No run is empty, and each run's IDs are below the next run's base.
//             2. No ID is above `last_id`.
#pragma once
#include "types/stream_run.h"
#include "types/type.h"

// IDs from `first` to `last`, both included. Empty if `first` is the greater.
typedef struct StreamRange {
    StreamId first, last;
} StreamRange;

#define STREAM_RANGE_ALL ((StreamRange){0, STREAM_ID_MAX})

typedef struct Stream {
    // XSETID and loading set these three directly.
    StreamId last_id;        // The highest ever added.
    StreamId max_deleted_id; // The highest that was deleted by name; trimming does not count.
    uint64_t added_count;    // Of all entries ever added; at most INT64_MAX.

    size_t length;
    WideTree runs;        // By base.
    StreamRun *tail;      // The last of them.
    size_t run_bytes;     // The sum of their capacities.
    Table groups;         // A name map of StreamGroup.
    size_t pending_count; // In all of them.

    // Every entry in this range is pending in some group, so trimming by STREAM_ONLY_ACKED can
    // jump over it instead of looking at a long backlog again with each new entry.
    StreamRange all_pending;

    // Settings for idempotent additions, and what those have recorded, if anything.
    uint32_t dedup_duration_s, dedup_max_count;
    struct StreamDedup *dedup;
} Stream;

extern const ValueType stream_type;

Stream *stream_new();
Stream *stream_copy(const Stream *stream);
void stream_free(Stream *stream);
void stream_check(const Stream *stream); // Asserts the invariants, of groups too; O(n).

// `id` is above every ID in the stream, and there is at least one field.
void stream_append(Stream *stream, StreamId id, StreamFields fields);

// The same, but the entry starts a run. Loading keeps a file's runs, as trimming depends on them.
void stream_append_run(Stream *stream, StreamId id, StreamFields fields);

bool stream_find(const Stream *stream, StreamId id, StreamEntry *entry);
bool stream_has(const Stream *stream, StreamId id);
bool stream_delete(Stream *stream, StreamId id); // True if it was there. Leaves groups alone.

// The IDs of the two ends, or 0 if the stream is empty.
StreamId stream_first_id(const Stream *stream);
StreamId stream_top_id(const Stream *stream);

// The most entries that the settings put in a run, or 0 for no limit.
size_t stream_run_entries_setting();

// For stream_trim.c. The first removes a run with whatever entries it has left. The second comes,
// if undo_is_on, before the run with this base is made or changed.
void stream_drop_run(Stream *stream, StreamRun *run);
void stream_record_run(Stream *stream, StreamId base);

typedef enum { STREAM_FORWARD, STREAM_BACKWARD } StreamDirection;

typedef struct StreamWalk {
    const Stream *stream;
    const StreamRun *run; // Null at the end.
    size_t index;         // The walk stands before this entry of the run.
    StreamRange range;
    StreamDirection direction;
} StreamWalk;

StreamWalk stream_walk(const Stream *stream, StreamRange range, StreamDirection direction);
bool stream_next(StreamWalk *walk, StreamEntry *entry);

// How many entries the walk has left, up to `limit`. Takes one step per run.
size_t stream_walk_count(StreamWalk walk, size_t limit);
