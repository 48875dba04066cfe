// Writes an RDB file, to a Draft or a Spool. After the first failure everything more is dropped.
//
// Threads: One at a time.
#pragma once
#include "base/transit.h"
#include "persist/file.h"
#include "persist/rdb_writer.h"
#include "persist/spool.h"

typedef struct RdbOutput {
    RdbWriter writer; // For the records.
    TransitShare buffer_share;
    Draft draft;
    Spool *spool; // In place of the draft, unless it is null.
    // The header's version is known only at the end, so there is a checksum for either.
    uint64_t portable_checksum, field_deadlines_checksum;
    Buffer *error;
    bool failed;
} RdbOutput;

[[nodiscard]] bool rdb_output_open(RdbOutput *output, const char *path, const RdbWriter *style,
                                   Buffer *error);

// A style with `has_field_deadlines` fixes the version at once, so that no byte changes later.
void rdb_output_open_spool(RdbOutput *output, Spool *spool, const RdbWriter *style, Buffer *error);

[[nodiscard]] bool rdb_output_commit(RdbOutput *output);
void rdb_output_close(RdbOutput *output); // Follows every opening that succeeded.
