#include "persist/rdb_writer.h"

#include <limits.h>
#include <lzf.h>

#include "base/mem.h"

constexpr size_t LENGTH_SIZE_MAX = 9;

// Shorter strings seldom shrink, and trying takes longer than writing them.
constexpr size_t COMPRESS_MIN = 128;

void rdb_writer_free(RdbWriter *writer) {
    buffer_free(&writer->out);
    buffer_free(&writer->extra);
}

static void drain_if_full(RdbWriter *writer) {
    if (UNLIKELY(writer->out.size >= RDB_DRAIN_SIZE) && writer->drain) writer->drain(writer);
}

void rdb_write_raw(RdbWriter *writer, Slice bytes) {
    do {
        Slice part = writer->drain ? slice_prefix(bytes, RDB_DRAIN_SIZE) : bytes;
        buffer_append(&writer->out, part);
        bytes = slice_from(bytes, part.size);
        drain_if_full(writer);
    } while (bytes.size > 0);
}

// Writes `first`, then the low `size` bytes of `bits`.
static void write_prefixed(RdbWriter *writer, uint8_t first, uint64_t bits, size_t size) {
    char *out = buffer_reserve(&writer->out, LENGTH_SIZE_MAX);
    *out = (char)first;
    store_u64(out + 1, bits);
    writer->out.size += 1 + size;
}

void rdb_write_byte(RdbWriter *writer, uint8_t byte) {
    buffer_append_byte(&writer->out, (char)byte);
}

void rdb_write_length(RdbWriter *writer, uint64_t length) {
    if (length < 1 << 6) rdb_write_byte(writer, (uint8_t)length);
    else if (length < 1 << 14) write_prefixed(writer, RDB_LENGTH_14 | length >> 8, length, 1);
    else if (length <= UINT32_MAX)
        write_prefixed(writer, RDB_LENGTH_32, __builtin_bswap32((uint32_t)length), 4);
    else write_prefixed(writer, RDB_LENGTH_64, __builtin_bswap64(length), 8);
}

void rdb_write_time(RdbWriter *writer, int64_t time_ms) {
    rdb_write_raw(writer, (Slice){(const char *)&time_ms, sizeof time_ms});
}

void rdb_write_double(RdbWriter *writer, double value) {
    rdb_write_raw(writer, (Slice){(const char *)&value, sizeof value});
}

static void write_plain_string(RdbWriter *writer, Slice string) {
    rdb_write_length(writer, string.size);
    rdb_write_raw(writer, string);
}

void rdb_write_lzf_string(RdbWriter *writer, Slice compressed, size_t size) {
    rdb_write_byte(writer, RDB_STRING_LZF);
    rdb_write_length(writer, compressed.size);
    rdb_write_length(writer, size);
    rdb_write_raw(writer, compressed);
}

// Only if that saves an eighth. The result has to be whole before any of it can be written, so a
// huge string must shrink much more, or it would be in memory nearly twice.
static bool try_write_compressed(RdbWriter *writer, Slice string) {
    constexpr size_t ROOM_FOR_ANY = 4 << 20;
    size_t room = MIN(string.size - string.size / 8, MAX(ROOM_FOR_ANY, string.size / 16));
    char *compressed = mem_alloc(room);
    size_t size = lzf_compress(string.data, (unsigned)string.size, compressed, (unsigned)room);
    if (size > 0) rdb_write_lzf_string(writer, (Slice){compressed, size}, string.size);
    mem_free(compressed);
    return size > 0;
}

void rdb_write_string(RdbWriter *writer, Slice string) {
    bool may_shrink = string.size >= COMPRESS_MIN && string.size <= UINT_MAX;
    if (may_shrink && writer->compresses && try_write_compressed(writer, string)) return;
    write_plain_string(writer, string);
}

static void write_integer_string(RdbWriter *writer, int64_t value) {
    if (value == (int8_t)value) write_prefixed(writer, RDB_STRING_INT8, (uint64_t)value, 1);
    else if (value == (int16_t)value) write_prefixed(writer, RDB_STRING_INT16, (uint64_t)value, 2);
    else if (value == (int32_t)value) write_prefixed(writer, RDB_STRING_INT32, (uint64_t)value, 4);
    else write_plain_string(writer, slice_from_int64(&(Digits){}, value));
    drain_if_full(writer);
}

void rdb_write_string_value(RdbWriter *writer, Value string) {
    if (string.form == VALUE_INTEGER) write_integer_string(writer, string.integer);
    else rdb_write_string(writer, (Slice){string.data, string.size});
}

void rdb_write_module_integer(RdbWriter *writer, uint64_t value) {
    rdb_write_length(writer, RDB_FIELD_UNSIGNED);
    rdb_write_length(writer, value);
}

void rdb_write_module_double(RdbWriter *writer, double value) {
    rdb_write_length(writer, RDB_FIELD_DOUBLE);
    rdb_write_double(writer, value);
}

void rdb_write_module_string(RdbWriter *writer, Slice string) {
    rdb_write_length(writer, RDB_FIELD_STRING);
    rdb_write_string(writer, string);
}

void rdb_write_field(RdbWriter *writer, const char *name, Slice text) {
    rdb_write_byte(writer, RDB_OPCODE_AUX);
    rdb_write_string(writer, slice_of(name));
    rdb_write_string(writer, text);
}

void rdb_write_select(RdbWriter *writer, uint32_t db) {
    rdb_write_byte(writer, RDB_OPCODE_SELECT);
    rdb_write_length(writer, db);
}
