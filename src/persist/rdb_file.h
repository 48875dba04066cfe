// Reads an RDB file of Redis or Valkey, a record at a time.
//
// A record may be handed out before the checksum at the end has shown it to be damaged, so nothing
// that was read may be served until rdb_file_next has returned false without an error.
#pragma once
#include "containers/entry.h"
#include "persist/rdb_reader.h"

typedef enum { RDB_RECORD_KEY, RDB_RECORD_FIELD, RDB_RECORD_FUNCTION } RdbRecordKind;

// Its bytes last until the next record. A key's value is the caller's to keep or free.
typedef struct RdbRecord {
    RdbRecordKind kind;
    uint64_t db;
    Entry entry;      // Of a key.
    Slice name, text; // An auxiliary field has both; a library of functions has its code as `text`.
} RdbRecord;

// Where a file comes from that is read as it arrives.
typedef struct RdbSource {
    bool (*read)(struct RdbSource *source, Buffer *out); // Appends; false if no more will come.
} RdbSource;

typedef struct RdbFile {
    RdbReader reader;
    Slice bytes;   // The whole file, or with a source, the current window.
    size_t passed; // How much came before `bytes`.
    RdbSource *source;
    Buffer windows[RDB_STRINGS_KEPT + 1]; // The older ones hold the strings that are still lent.
    unsigned window;
    size_t record_offset, summed;
    uint64_t checksum, db;
    Buffer key, extra_name, extra;
    bool in_key, ended;
} RdbFile;

// Whether a file starts with a snapshot, as opposed to being a log of commands alone. In doubt it
// does, since a file that is taken for a damaged log may be cut down to nothing.
bool file_starts_with_snapshot(const char *path, Slice bytes);

bool rdb_file_may_hold_data(const char *path); // False only if it is sound and has none.

RdbFile rdb_file_open(Slice bytes); // Other data may follow the RDB in `bytes`.
RdbFile rdb_file_open_source(RdbSource *source);
void rdb_file_close(RdbFile *file);

// False at the end, and on an error, which fails `reader`. So may the caller, to refuse a record.
bool rdb_file_next(RdbFile *file, RdbRecord *record);

// Reads only the auxiliary fields that a file starts with.
bool rdb_file_next_field(RdbFile *file, RdbRecord *record);

static inline size_t rdb_file_offset(const RdbFile *file) {
    return file->passed + (size_t)(file->reader.rest.data - file->bytes.data);
}

// After an error: what it was, with the offset and the key.
void rdb_file_explain(RdbFile *file, Buffer *out);
