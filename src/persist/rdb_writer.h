// Writes RDB's primitives to a buffer. A zeroed RdbWriter is ready, and nothing here can fail.
#pragma once
#include "base/buffer.h"
#include "containers/value.h"
#include "persist/rdb.h"

constexpr size_t RDB_DRAIN_SIZE = 256 << 10;

typedef struct RdbWriter {
    Buffer out;
    bool compresses;
    bool is_for_valkey;       // Which has its own form of field deadlines.
    bool has_field_deadlines; // Then what was written needs RDB_VERSION_FIELD_DEADLINES.

    // Optional: empties `out` once it holds RDB_DRAIN_SIZE bytes, even in the middle of a value,
    // so that a large value is never in memory twice.
    void (*drain)(struct RdbWriter *writer);

    const struct Entry *entry; // The key whose value is being written to a file, or null.
    Buffer extra;              // In a DUMP payload, what is to follow the value.
} RdbWriter;

void rdb_writer_free(RdbWriter *writer);

static inline void rdb_writer_adopt_style(RdbWriter *writer, const RdbWriter *style) {
    writer->compresses = style->compresses;
    writer->is_for_valkey = style->is_for_valkey;
}

void rdb_write_raw(RdbWriter *writer, Slice bytes);
void rdb_write_byte(RdbWriter *writer, uint8_t byte);
void rdb_write_length(RdbWriter *writer, uint64_t length); // Any unsigned number.
void rdb_write_time(RdbWriter *writer, int64_t time_ms);
void rdb_write_double(RdbWriter *writer, double value);

// All of these are read by rdb_read_string. So is a length followed by that many raw bytes.
void rdb_write_string(RdbWriter *writer, Slice string);
void rdb_write_string_value(RdbWriter *writer, Value string);

// For what is compressed already. LZF streams that are joined end to end are one stream.
void rdb_write_lzf_string(RdbWriter *writer, Slice compressed, size_t size);

// The fields of a module's value.
void rdb_write_module_integer(RdbWriter *writer, uint64_t value);
void rdb_write_module_double(RdbWriter *writer, double value);
void rdb_write_module_string(RdbWriter *writer, Slice string);

// The records of a file that are no keys: an auxiliary field, and the database of the next keys.
void rdb_write_field(RdbWriter *writer, const char *name, Slice text);
void rdb_write_select(RdbWriter *writer, uint32_t db);
