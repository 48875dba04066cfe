#include "persist/rdb_payload.h"

#include "persist/rdb_value.h"

constexpr size_t VERSION_SIZE = 2;

void rdb_payload_seal(Buffer *out, size_t start, unsigned version) {
    store_u16(buffer_reserve(out, VERSION_SIZE), (uint16_t)version);
    out->size += VERSION_SIZE;
    uint64_t checksum = rdb_checksum(0, slice_from(buffer_slice(out), start));
    store_u64(buffer_reserve(out, RDB_CHECKSUM_SIZE), checksum);
    out->size += RDB_CHECKSUM_SIZE;
}

unsigned rdb_payload_version(Slice payload) {
    return load_u16(payload.data + payload.size - RDB_CHECKSUM_SIZE - VERSION_SIZE);
}

bool rdb_payload_open(Slice payload, Slice *body, unsigned *version) {
    if (payload.size < VERSION_SIZE + RDB_CHECKSUM_SIZE) return false;
    Slice summed = slice_prefix(payload, payload.size - RDB_CHECKSUM_SIZE);
    *body = slice_prefix(summed, summed.size - VERSION_SIZE);
    *version = rdb_payload_version(payload);
    if (*version > RDB_VERSION_REDIS_MAX && *version != RDB_VERSION_VALKEY) return false;
    return rdb_checksum(0, summed) == load_u64(summed.data + summed.size);
}

void rdb_payload_write(Value value, Buffer *out) {
    size_t start = out->size;
    RdbWriter writer = {.out = *out, .compresses = true};
    rdb_write_value(&writer, value);
    rdb_write_raw(&writer, buffer_slice(&writer.extra));
    buffer_free(&writer.extra);
    *out = writer.out;
    bool is_portable = !writer.has_field_deadlines;
    rdb_payload_seal(out, start, is_portable ? RDB_VERSION_PORTABLE : RDB_VERSION_FIELD_DEADLINES);
}

typedef struct Measurer {
    RdbWriter writer;
    size_t size;
} Measurer;

static void count_and_drop(RdbWriter *writer) {
    CONTAINER_OF(writer, Measurer, writer)->size += writer->out.size;
    writer->out.size = 0;
}

size_t rdb_value_size(Value value) {
    Measurer measurer = {.writer = {.compresses = true, .drain = count_and_drop}};
    rdb_write_value(&measurer.writer, value);
    count_and_drop(&measurer.writer);
    rdb_writer_free(&measurer.writer);
    return measurer.size - 1;
}

// Anything else after the value is passed over, as it is in Redis.
static bool read_any_extra(RdbReader *reader, Value *value) {
    uint8_t opcode;
    Slice name, bytes, prefix = SLICE(RDB_EXTRA_PREFIX);
    RdbReader tail = rdb_reader(reader->rest, reader->version);
    bool is_extra = tail.rest.size > 0 && rdb_read_byte(&tail, &opcode) &&
                    opcode == RDB_OPCODE_AUX && rdb_read_string(&tail, &name) &&
                    slice_starts_with(name, prefix) && rdb_read_string(&tail, &bytes);
    bool succeeded =
        !is_extra || rdb_read_extra(reader, slice_from(name, prefix.size), bytes, value);
    rdb_reader_free(&tail);
    return succeeded;
}

PayloadStatus rdb_payload_read(Slice payload, char room[VALUE_PACKED_MAX], Value *value) {
    Slice body;
    unsigned version;
    if (!rdb_payload_open(payload, &body, &version)) return PAYLOAD_BAD_FOOTER;
    RdbReader reader = rdb_reader(body, version);
    uint8_t type;
    bool succeeded = rdb_read_byte(&reader, &type) && rdb_read_value(&reader, type, value) &&
                     read_any_extra(&reader, value) && value->form != VALUE_NONE;
    if (succeeded && value->form == VALUE_PACKED) {
        bytes_copy(room, value->data, value->size);
        value->data = room;
    }
    rdb_reader_free(&reader);
    return succeeded ? PAYLOAD_OK : PAYLOAD_BAD_DATA;
}
