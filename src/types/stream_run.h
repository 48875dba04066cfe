// A run: neighbouring entries of a stream in one allocation. It holds the field names of its first
// entry once, and every entry with the same names holds only its values.
//
//   header  names  entry 0 ... entry n-1  (free)  slot n-1 ... slot 0
//
//   names:  count, size in bytes, then the size and bytes of each
//   entry:  ms and seq as distances from the run's base, names if it has its own, values
//   value:  a tag, then the bytes of an integer or of a text
//   slot:   16 bits: where the entry starts, and whether it has names of its own
//
// All counts, sizes, distances and tags are varints. The slots allow a binary search and walks in
// both directions. Removing an entry takes only its slot away; stream_run_shrink frees its bytes.
//
// Ownership:  A function that returns a StreamRun may have moved it. A StreamEntry borrows from
//             the run until that changes.
// Invariants: 1. IDs rise with the slots, and none is below `base`.
//             2. Each entry has at least one field, and starts before STREAM_RUN_BYTES_MAX.
#pragma once
#include "base/number.h"
#include "base/varint.h"
#include "types/stream_id.h"

constexpr size_t STREAM_RUN_BYTES_MAX = 1 << 15;
constexpr int STREAM_RUN_ENTRIES_MAX = 1000;

// The most that the names and values of one entry may take; a Redis file can hold no more.
constexpr size_t STREAM_ENTRY_BYTES_MAX = 1 << 30;

typedef struct StreamRun {
    StreamId base;           // The first ID that it ever held.
    StreamId newest;         // The last that was added, which may since have been removed.
    uint32_t size, capacity; // Of `bytes`. The size leaves out the slots.
    uint16_t count;
    uint16_t appended; // Counts removed entries too.
    uint8_t bytes[];
} StreamRun;

// The contents of a new entry: a name, its value, the next name and so on.
typedef struct StreamFields {
    const Slice *words;
    size_t count; // Of fields, so half the number of words.
} StreamFields;

// A stored entry. Reading its names and values consumes them.
typedef struct StreamEntry {
    StreamId id;
    size_t field_count;
    const uint8_t *names, *values;
    size_t packed_size; // No less than its names and values take in the run.
    bool has_own_names; // Otherwise they are those of the run.
} StreamEntry;

StreamRun *stream_run_new(StreamId id, StreamFields fields, size_t expected_bytes);
StreamRun *stream_run_copy(const StreamRun *run);
void stream_run_free(void *run);
void stream_run_check(const StreamRun *run); // Asserts the invariants.

// Adds an entry with the highest ID so far. The run's size is below STREAM_RUN_BYTES_MAX.
StreamRun *stream_run_append(StreamRun *run, StreamId id, StreamFields fields);
void stream_run_remove(StreamRun *run, size_t index);

// Gives back the free room and the bytes of removed entries.
StreamRun *stream_run_shrink(StreamRun *run);

size_t stream_run_used_bytes(const StreamRun *run);
StreamId stream_run_id(const StreamRun *run, size_t index);
size_t stream_run_rank(const StreamRun *run, StreamId id); // How many entries are below `id`.
void stream_run_read(const StreamRun *run, size_t index, StreamEntry *entry);
StreamEntry stream_run_names(const StreamRun *run); // An entry with the shared names and no values.

// A value's tag is the size of an integer, or this plus the size of a text.
constexpr int STREAM_TEXT_TAG = sizeof(int64_t) + 1;

static inline Slice stream_entry_next_name(StreamEntry *entry) {
    size_t size = varint_read(&entry->names);
    entry->names += size;
    return (Slice){(const char *)entry->names - size, size};
}

// The text of an integer points into `digits`.
static inline Slice stream_entry_next_value(StreamEntry *entry, Digits *digits) {
    size_t tag = varint_read(&entry->values);
    const uint8_t *bytes = entry->values;
    if (tag < STREAM_TEXT_TAG) {
        entry->values += tag;
        return slice_from_int64(digits, zigzag_decode(load_uint(bytes, tag)));
    }
    entry->values += tag - STREAM_TEXT_TAG;
    return (Slice){(const char *)bytes, tag - STREAM_TEXT_TAG};
}
