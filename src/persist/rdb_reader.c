#include "persist/rdb_reader.h"

#include <limits.h>
#include <lzf.h>
#include <math.h>

#include "base/real.h"

void rdb_reader_free(RdbReader *reader) {
    buffer_free(&reader->error);
    for (size_t i = 0; i < RDB_STRINGS_KEPT; i++) buffer_free(&reader->strings[i]);
}

bool rdb_fail(RdbReader *reader, const char *format, ...) {
    if (rdb_failed(reader)) return false;
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&reader->error, format, arguments);
    va_end(arguments);
    reader->rest.size = 0;
    return false;
}

static bool ends_early(RdbReader *reader) {
    rdb_fail(reader, "the data ends too early");
    return false;
}

bool rdb_read_raw(RdbReader *reader, size_t size, Slice *bytes) {
    bool is_whole = rdb_has(reader, size);
    *bytes = slice_prefix(reader->rest, size);
    if (UNLIKELY(!is_whole)) return ends_early(reader);
    reader->rest = slice_from(reader->rest, size);
    return true;
}

// A little-endian number of up to 8 bytes.
static bool read_uint(RdbReader *reader, size_t size, uint64_t *value) {
    Slice bytes;
    bool complete = rdb_read_raw(reader, size, &bytes);
    *value = complete ? load_uint(bytes.data, size) : 0;
    return complete;
}

bool rdb_read_byte(RdbReader *reader, uint8_t *byte) {
    uint64_t value;
    bool complete = read_uint(reader, 1, &value);
    *byte = (uint8_t)value;
    return complete;
}

static bool read_length_after(RdbReader *reader, uint8_t first, uint64_t *length) {
    *length = first;
    if (LIKELY(first < RDB_LENGTH_14)) return true;
    if (first > RDB_LENGTH_64) return rdb_fail(reader, "a length has an unknown form");
    size_t size = first == RDB_LENGTH_64 ? 8 : first == RDB_LENGTH_32 ? 4 : 1;
    if (!read_uint(reader, size, length)) return false;
    *length = __builtin_bswap64(*length) >> 8 * (8 - size);
    if (size == 1) *length |= (uint64_t)(first - RDB_LENGTH_14) << 8;
    return true;
}

bool rdb_read_length(RdbReader *reader, uint64_t *length) {
    uint8_t first;
    *length = 0;
    return rdb_read_byte(reader, &first) && read_length_after(reader, first, length);
}

bool rdb_read_count(RdbReader *reader, uint64_t *count) {
    return rdb_read_length(reader, count) && (rdb_has(reader, *count) || ends_early(reader));
}

static char *room_for_string(RdbReader *reader, size_t size) {
    Buffer *buffer = &reader->strings[reader->next_string++ % RDB_STRINGS_KEPT];
    buffer_clear(buffer);
    return buffer_reserve(buffer, size);
}

static bool read_integer_string(RdbReader *reader, size_t size, Slice *string) {
    uint64_t bits;
    if (!read_uint(reader, size, &bits)) return false;
    int64_t value = size == 1 ? (int8_t)bits : size == 2 ? (int16_t)bits : (int32_t)bits;
    char *text = room_for_string(reader, sizeof(Digits));
    *string = (Slice){text, (size_t)(format_int64(text, value) - text)};
    return true;
}

static bool read_compressed_string(RdbReader *reader, Slice *string) {
    constexpr int LZF_RATIO_MAX = 88; // Its longest reference stands for 264 bytes and takes three.
    uint64_t compressed_size, size;
    Slice compressed;
    if (!rdb_read_length(reader, &compressed_size) || !rdb_read_length(reader, &size) ||
        !rdb_read_raw(reader, compressed_size, &compressed))
        return false;
    if (size == 0 || size > compressed_size * LZF_RATIO_MAX ||
        MAX(size, compressed_size) > UINT_MAX)
        return rdb_fail(reader, "a compressed string has an impossible size");
    char *text = room_for_string(reader, size);
    if (lzf_decompress(compressed.data, (unsigned)compressed_size, text, (unsigned)size) != size)
        return rdb_fail(reader, "a compressed string is damaged");
    *string = (Slice){text, size};
    return true;
}

bool rdb_read_string(RdbReader *reader, Slice *string) {
    uint8_t first;
    uint64_t size;
    *string = SLICE("");
    if (!rdb_read_byte(reader, &first)) return false;
    if (first == RDB_STRING_LZF) return read_compressed_string(reader, string);
    if (first >= RDB_STRING_INT8 && first <= RDB_STRING_INT32)
        return read_integer_string(reader, (size_t)1 << (first - RDB_STRING_INT8), string);
    if (!read_length_after(reader, first, &size) || !rdb_read_raw(reader, size, string))
        return false;
    reader->has_lent = true;
    return true;
}

bool rdb_read_time(RdbReader *reader, int64_t *time_ms) {
    return read_uint(reader, sizeof *time_ms, (uint64_t *)time_ms);
}

bool rdb_read_double(RdbReader *reader, double *value) {
    uint64_t bits;
    bool complete = read_uint(reader, sizeof bits, &bits);
    memcpy(value, &bits, sizeof bits);
    return complete;
}

bool rdb_read_text_double(RdbReader *reader, double *value) {
    enum { SIZE_NAN = 253, SIZE_INFINITY, SIZE_MINUS_INFINITY };
    uint8_t size;
    Slice text;
    *value = 0;
    if (!rdb_read_byte(reader, &size)) return false;
    if (size >= SIZE_NAN) {
        *value = size == SIZE_NAN ? NAN : size == SIZE_INFINITY ? INFINITY : -INFINITY;
        return true;
    }
    return rdb_read_raw(reader, size, &text) &&
           (slice_to_double(text, value) || rdb_fail(reader, "a score is not a number"));
}

static bool expect_field(RdbReader *reader, RdbField expected) {
    uint64_t field;
    if (!rdb_read_length(reader, &field)) return false;
    if (field == RDB_FIELD_SIGNED) field = RDB_FIELD_UNSIGNED;
    return field == expected || rdb_fail(reader, "a module's value has a field of the wrong kind");
}

bool rdb_read_module_integer(RdbReader *reader, uint64_t *value) {
    return expect_field(reader, RDB_FIELD_UNSIGNED) && rdb_read_length(reader, value);
}

bool rdb_read_module_double(RdbReader *reader, double *value) {
    return expect_field(reader, RDB_FIELD_DOUBLE) && rdb_read_double(reader, value);
}

bool rdb_read_module_string(RdbReader *reader, Slice *string) {
    return expect_field(reader, RDB_FIELD_STRING) && rdb_read_string(reader, string);
}

static bool skip_module_field(RdbReader *reader, uint64_t field) {
    uint64_t number;
    Slice bytes;
    switch (field) {
    case RDB_FIELD_SIGNED:
    case RDB_FIELD_UNSIGNED: return rdb_read_length(reader, &number);
    case RDB_FIELD_FLOAT: return rdb_read_raw(reader, sizeof(float), &bytes);
    case RDB_FIELD_DOUBLE: return rdb_read_raw(reader, sizeof(double), &bytes);
    case RDB_FIELD_STRING: return rdb_read_string(reader, &bytes);
    default: return rdb_fail(reader, "a module's data has a field of an unknown kind");
    }
}

bool rdb_skip_module_fields(RdbReader *reader) {
    for (uint64_t field; rdb_read_length(reader, &field);) {
        if (field == RDB_FIELD_END) return true;
        if (!skip_module_field(reader, field)) break;
    }
    return false;
}
