// Reads RDB's primitives from bytes that nobody vouches for.
//
// A function that returns false has put the reason in `error`. The first reason stays, and every
// read after it fails.
//
// Ownership: A string borrows from the input or the reader, and lasts while RDB_STRINGS_KEPT - 1
//            more are read.
#pragma once
#include "base/buffer.h"
#include "persist/rdb.h"

constexpr int RDB_STRINGS_KEPT = 4;

typedef struct RdbReader {
    Slice rest;       // What is left of the input.
    unsigned version; // Of the file or payload.
    Buffer error;     // Empty until something fails.
    Buffer strings[RDB_STRINGS_KEPT];
    unsigned next_string;

    // Optional, for input that is still arriving: makes `rest` at least `size` bytes if it can.
    // What rdb_read_raw has given may move, but not the strings that have been lent.
    void (*refill)(struct RdbReader *reader, size_t size);
    bool has_lent; // A string from `rest`. Only `refill` resets it.
} RdbReader;

static inline RdbReader rdb_reader(Slice input, unsigned version) {
    return (RdbReader){.rest = input, .version = version};
}

void rdb_reader_free(RdbReader *reader);

// Says what is wrong, as in "a set has a member twice", and returns false.
bool rdb_fail(RdbReader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
static inline bool rdb_failed(const RdbReader *reader) { return reader->error.size > 0; }

// Whether so many bytes are left. It fails nothing.
static inline bool rdb_has(RdbReader *reader, size_t size) {
    if (LIKELY(reader->rest.size >= size)) return true;
    if (reader->refill && !rdb_failed(reader)) reader->refill(reader, size);
    return reader->rest.size >= size;
}

[[nodiscard]] bool rdb_read_raw(RdbReader *reader, size_t size, Slice *bytes);
[[nodiscard]] bool rdb_read_byte(RdbReader *reader, uint8_t *byte);
[[nodiscard]] bool rdb_read_length(RdbReader *reader, uint64_t *length); // Any unsigned number.

// The number of elements that follow. It is at most the number of bytes left.
[[nodiscard]] bool rdb_read_count(RdbReader *reader, uint64_t *count);

[[nodiscard]] bool rdb_read_string(RdbReader *reader, Slice *string);  // In any of its forms.
[[nodiscard]] bool rdb_read_time(RdbReader *reader, int64_t *time_ms); // 8 bytes, little-endian.
[[nodiscard]] bool rdb_read_double(RdbReader *reader, double *value);  // 8 bytes; may be NaN.

// A score of RDB_ZSET_TEXT_SCORES.
[[nodiscard]] bool rdb_read_text_double(RdbReader *reader, double *value);

// The fields of a module's value. An integer may be either signed or unsigned in the input.
[[nodiscard]] bool rdb_read_module_integer(RdbReader *reader, uint64_t *value);
[[nodiscard]] bool rdb_read_module_double(RdbReader *reader, double *value);
[[nodiscard]] bool rdb_read_module_string(RdbReader *reader, Slice *string);
[[nodiscard]] bool rdb_skip_module_fields(RdbReader *reader); // Up to and including RDB_FIELD_END.
