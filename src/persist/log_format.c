#include "persist/log_format.h"

#include <isa-l/crc.h>

#include "base/hex.h"
#include "base/number.h"

#define HEADER_PREFIX SLICE("#sum:")
#define SEAM_PREFIX SLICE("#after:")

constexpr size_t SUM_DIGITS = 8;
constexpr size_t CHECK_DIGITS = 4;

static uint32_t crc32_of(Slice bytes) {
    return crc32_gzip_refl(0, (const unsigned char *)bytes.data, bytes.size);
}

// Ends the line that has been written from `start` to `end`.
static char *put_check(const char *start, char *end) {
    end = format_hex(end, crc32_of((Slice){start, (size_t)(end - start)}), CHECK_DIGITS);
    return bytes_copy(end, "\r\n", 2);
}

size_t log_header_format(char out[LOG_HEADER_MAX], Slice block) {
    char *end = format_uint64(bytes_copy(out, HEADER_PREFIX.data, HEADER_PREFIX.size), block.size);
    *end++ = ':';
    end = format_hex(end, crc32_of(block), SUM_DIGITS);
    *end++ = ':';
    return (size_t)(put_check(out, end) - out);
}

static bool header_parse(Slice line, uint64_t *block_size) {
    constexpr size_t CHECK_SIZE = CHECK_DIGITS + 2;
    constexpr size_t SUM_SIZE = 1 + SUM_DIGITS + 1;
    if (line.size > LOG_HEADER_MAX || line.size <= HEADER_PREFIX.size + SUM_SIZE + CHECK_SIZE)
        return false;
    char expected[LOG_HEADER_MAX];
    put_check(expected, bytes_copy(expected, line.data, line.size - CHECK_SIZE));
    Slice size =
        slice_from(slice_prefix(line, line.size - CHECK_SIZE - SUM_SIZE), HEADER_PREFIX.size);
    return slice_equal(line, (Slice){expected, line.size}) && slice_to_uint64(size, block_size);
}

size_t log_seam_format(char out[LOG_SEAM_MAX], LogSeam seam) {
    char *end = format_uint64(bytes_copy(out, SEAM_PREFIX.data, SEAM_PREFIX.size), seam.sequence);
    *end++ = ':';
    end = format_uint64(end, seam.size);
    *end++ = ':';
    return (size_t)(put_check(out, end) - out);
}

static bool take_number(Slice *rest, uint64_t *number) {
    const char *colon = memchr(rest->data, ':', rest->size);
    if (!colon) return false;
    Slice digits = slice_prefix(*rest, (size_t)(colon - rest->data));
    *rest = slice_from(*rest, digits.size + 1);
    return slice_to_uint64(digits, number);
}

LogSeam log_seam_parse(Slice file) {
    if (!slice_starts_with(file, SEAM_PREFIX)) return (LogSeam){};
    Slice rest = slice_from(slice_prefix(file, LOG_SEAM_MAX), SEAM_PREFIX.size);
    LogSeam seam;
    char expected[LOG_SEAM_MAX];
    bool is_sound = take_number(&rest, &seam.sequence) && take_number(&rest, &seam.size) &&
                    slice_starts_with(file, (Slice){expected, log_seam_format(expected, seam)});
    return is_sound ? seam : (LogSeam){};
}

bool log_is_recognised(Slice file) {
    return slice_starts_with(file, SLICE("*")) || slice_starts_with(file, HEADER_PREFIX) ||
           slice_starts_with(file, SEAM_PREFIX);
}

// Everything whole ends in a line feed, so zeros at the end belong to nothing.
void log_reader_open(LogReader *reader, Slice bytes, size_t offset) {
    size_t size = bytes.size;
    while (size > offset && bytes.data[size - 1] == 0) size--;
    *reader = (LogReader){.bytes = slice_prefix(bytes, size),
                          .offset = offset,
                          .whole_size = offset,
                          .state = size < bytes.size ? LOG_TORN : LOG_WHOLE};
}

void log_reader_close(LogReader *reader) { request_batch_free(&reader->batch); }

static bool torn(LogReader *reader) {
    reader->state = LOG_TORN;
    return false;
}

static bool damaged(LogReader *reader, const char *damage) {
    reader->state = LOG_DAMAGED;
    reader->damage = damage;
    reader->damage_offset = reader->offset;
    return false;
}

static void advance(LogReader *reader, size_t size) {
    reader->offset += size;
    if (!reader->in_transaction) reader->whole_size = reader->offset;
}

static bool read_block(LogReader *reader, Slice header, Slice rest, Slice *commands) {
    uint64_t size;
    char expected[LOG_HEADER_MAX];
    if (!header_parse(header, &size)) return damaged(reader, "a checksum line is wrong");
    if (size > rest.size) return torn(reader);
    *commands = slice_prefix(rest, size);
    if (!slice_equal(header, (Slice){expected, log_header_format(expected, *commands)}))
        return damaged(reader, "the checksum does not match");
    if (reader->in_transaction) return damaged(reader, "a transaction before it has no end");
    advance(reader, header.size + size);
    return true;
}

static bool read_annotation(LogReader *reader, Slice rest, Slice *commands) {
    const char *newline = memchr(rest.data, '\n', rest.size);
    if (!newline) return torn(reader);
    Slice line = {rest.data, (size_t)(newline + 1 - rest.data)};
    if (slice_starts_with(line, HEADER_PREFIX))
        return read_block(reader, line, slice_from(rest, line.size), commands);
    advance(reader, line.size);
    return true;
}

static bool read_bare_commands(LogReader *reader, Slice rest, Slice *commands) {
    RequestBatch *batch = &reader->batch;
    if (rest.data[0] != '*' ||
        !request_read_batch(batch, rest, LOG_REQUEST_LIMITS, &(RequestProgress){}))
        return damaged(reader, "there is neither a command nor a checksum line");
    if (batch->count == 0) return torn(reader);
    size_t size = 0;
    for (size_t i = 0; i < batch->count && rest.data[size] == '*'; i++) {
        const Request *request = &batch->requests[i];
        Slice name = request->arg_count > 0 ? request_args(batch, i)[0] : SLICE("");
        if (slice_is(name, "multi")) reader->in_transaction = true;
        if (slice_is(name, "exec")) reader->in_transaction = false;
        advance(reader, request->end - size);
        size = request->end;
    }
    *commands = slice_prefix(rest, size);
    return true;
}

bool log_reader_next(LogReader *reader, Slice *commands) {
    *commands = SLICE("");
    while (commands->size == 0) {
        Slice rest = slice_from(reader->bytes, reader->offset);
        if (rest.size == 0) return reader->in_transaction && torn(reader);
        bool is_sound = rest.data[0] == '#' ? read_annotation(reader, rest, commands)
                                            : read_bare_commands(reader, rest, commands);
        if (!is_sound) return false;
    }
    return true;
}
