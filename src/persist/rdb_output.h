// Writes an RDB file, as a Draft. After the first failure everything more is dropped.
//
// Threads: One at a time.
#pragma once
#include "persist/file.h"
#include "persist/rdb_writer.h"

typedef struct RdbOutput {
    RdbWriter writer; // For the records.
    Draft draft;
    // The header's version is known only at the end, so there is a checksum for either.
    uint64_t portable_checksum, field_deadlines_checksum;
    Buffer *error;
    bool failed;
} RdbOutput;

[[nodiscard]] bool rdb_output_open(RdbOutput *output, const char *path, const RdbWriter *style,
                                   Buffer *error);
[[nodiscard]] bool rdb_output_finish(RdbOutput *output); // Leaves it a draft.
[[nodiscard]] bool rdb_output_commit(RdbOutput *output);
void rdb_output_close(RdbOutput *output); // Follows every rdb_output_open that succeeded.

void rdb_write_field(RdbWriter *writer, const char *name, Slice text);
void rdb_write_select(RdbWriter *writer, uint32_t db);
