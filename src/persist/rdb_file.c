#include "persist/rdb_file.h"

#include "persist/file.h"
#include "persist/log_format.h"
#include "persist/rdb_value.h"

constexpr size_t HEADER_SIZE = 9;
constexpr int FIRST_VERSION_WITH_CHECKSUM = 5;

static bool has_signature(Slice bytes) {
    return slice_starts_with(bytes, SLICE("REDIS")) || slice_starts_with(bytes, SLICE("VALKEY"));
}

bool file_starts_with_snapshot(const char *path, Slice bytes) {
    return has_signature(bytes) || !(path_ends_with(path, ".aof") || log_is_recognised(bytes));
}

static bool read_header(RdbReader *reader) {
    Slice header;
    rdb_has(reader, HEADER_SIZE);
    if (!has_signature(reader->rest)) return rdb_fail(reader, "it is not an RDB file");
    if (!rdb_read_raw(reader, HEADER_SIZE, &header)) return false;
    bool is_valkeys = header.data[0] == 'V';
    for (size_t i = strlen(is_valkeys ? "VALKEY" : "REDIS"); i < HEADER_SIZE; i++)
        reader->version = 10 * reader->version + (uint8_t)(header.data[i] - '0');
    bool is_known = is_valkeys ? reader->version == RDB_VERSION_VALKEY
                               : reader->version >= 1 && reader->version <= RDB_VERSION_REDIS_MAX;
    return is_known ||
           rdb_fail(reader, "its format, %.*s, is one that Ondol lacks", SLICE_PRINT(header));
}

RdbFile rdb_file_open(Slice bytes) {
    RdbFile file = {.reader = rdb_reader(bytes, 0), .bytes = bytes};
    read_header(&file.reader);
    return file;
}

void rdb_file_close(RdbFile *file) {
    rdb_reader_free(&file->reader);
    buffer_free(&file->key);
    buffer_free(&file->extra_name);
    buffer_free(&file->extra);
    for (size_t i = 0; i < COUNT_OF(file->windows); i++) buffer_free(&file->windows[i]);
}

static void sum_up_to(RdbFile *file, size_t offset) {
    Slice bytes = {file->bytes.data + (file->summed - file->passed), offset - file->summed};
    file->checksum = rdb_checksum(file->checksum, bytes);
    file->summed = offset;
}

// Starts a window with what is left of the last. One that has lent no string is used again.
static void refill(RdbReader *reader, size_t size) {
    constexpr size_t KEPT_CAPACITY_MAX = 4 << 20;
    RdbFile *file = CONTAINER_OF(reader, RdbFile, reader);
    sum_up_to(file, rdb_file_offset(file));
    file->passed = file->summed;
    Buffer *window = &file->windows[file->window];
    if (reader->has_lent) {
        file->window = (file->window + 1) % COUNT_OF(file->windows);
        window = &file->windows[file->window];
        if (window->capacity > KEPT_CAPACITY_MAX) buffer_free(window);
        window->size = 0;
        buffer_append(window, reader->rest);
    } else if (window->size > 0) {
        buffer_drop(window, window->size - reader->rest.size);
    }
    while (window->size < size && file->source->read(file->source, window)) {
    }
    reader->has_lent = false;
    reader->rest = file->bytes = buffer_slice(window);
}

RdbFile rdb_file_open_source(RdbSource *source) {
    RdbFile file = {.reader = {.rest = SLICE(""), .refill = refill}, .source = source};
    file.bytes = file.reader.rest;
    read_header(&file.reader);
    return file;
}

// A checksum of zero is from a server that was told not to compute one.
static bool is_checksum_right(const RdbFile *file, const char *stored) {
    return load_u64(stored) == 0 || load_u64(stored) == file->checksum;
}

static bool read_end(RdbFile *file) {
    Slice stored;
    file->ended = true;
    if (file->reader.version < FIRST_VERSION_WITH_CHECKSUM) return true;
    sum_up_to(file, rdb_file_offset(file));
    return rdb_read_raw(&file->reader, RDB_CHECKSUM_SIZE, &stored) &&
           (is_checksum_right(file, stored.data) ||
            rdb_fail(&file->reader, "the checksum does not match"));
}

static void keep(Buffer *buffer, Slice bytes) {
    buffer_clear(buffer);
    buffer_append(buffer, bytes);
}

static bool read_key(RdbFile *file, uint8_t type, Entry *entry) {
    RdbReader *reader = &file->reader;
    if (!rdb_read_string(reader, &entry->key)) return false;
    keep(&file->key, entry->key);
    entry->key = buffer_slice(&file->key);
    file->in_key = true;
    if (!rdb_read_value(reader, type, &entry->value)) return false;
    if (file->extra_name.size == 0) return true;
    Slice name = buffer_slice(&file->extra_name);
    file->extra_name.size = 0;
    return rdb_read_extra(reader, name, buffer_slice(&file->extra), &entry->value);
}

// True for a field that is the caller's; an extra is kept for the next key.
static bool read_field(RdbFile *file, RdbRecord *record) {
    Slice prefix = SLICE(RDB_EXTRA_PREFIX);
    record->kind = RDB_RECORD_FIELD;
    if (!rdb_read_string(&file->reader, &record->name) ||
        !rdb_read_string(&file->reader, &record->text))
        return false;
    if (!slice_starts_with(record->name, prefix)) return true;
    keep(&file->extra_name, slice_from(record->name, prefix.size));
    keep(&file->extra, record->text);
    return false;
}

static bool skip_lengths(RdbReader *reader, int count) {
    while (count-- > 0)
        if (!rdb_read_length(reader, &(uint64_t){})) return false;
    return true;
}

// Reads what is no record by itself.
static bool read_modifier(RdbFile *file, uint8_t opcode, int64_t *deadline_ms) {
    RdbReader *reader = &file->reader;
    Slice bytes;
    switch (opcode) {
    case RDB_OPCODE_END: return read_end(file);
    case RDB_OPCODE_SELECT: return rdb_read_length(reader, &file->db);
    case RDB_OPCODE_DEADLINE_MS: return rdb_read_time(reader, deadline_ms);
    case RDB_OPCODE_DEADLINE_S:
        if (!rdb_read_raw(reader, sizeof(int32_t), &bytes)) return false;
        *deadline_ms = (int64_t)(int32_t)load_u32(bytes.data) * 1000;
        return true;
    case RDB_OPCODE_FREQUENCY: return rdb_read_raw(reader, 1, &bytes);
    case RDB_OPCODE_IDLE: return skip_lengths(reader, 1);
    case RDB_OPCODE_DATABASE_SIZES: return skip_lengths(reader, 2);
    case RDB_OPCODE_SLOT_SIZES: return skip_lengths(reader, 3);
    case RDB_OPCODE_MODULE_AUX: return skip_lengths(reader, 1) && rdb_skip_module_fields(reader);
    default:
        return rdb_fail(reader, "it has a kind of record, number %u, that Ondol lacks", opcode);
    }
}

bool rdb_file_next(RdbFile *file, RdbRecord *record) {
    constexpr size_t SUM_STEP = 64 << 10; // While the bytes are still in the cache.
    RdbReader *reader = &file->reader;
    record->entry = (Entry){.deadline_ms = NEVER};
    while (!file->ended && !rdb_failed(reader)) {
        file->in_key = false;
        file->record_offset = rdb_file_offset(file);
        if (file->record_offset - file->summed >= SUM_STEP) sum_up_to(file, file->record_offset);
        uint8_t first;
        if (!rdb_read_byte(reader, &first)) break;
        if (LIKELY(first < RDB_OPCODE_FIRST)) {
            record->kind = RDB_RECORD_KEY;
            record->db = file->db;
            if (read_key(file, first, &record->entry) && record->entry.value.form != VALUE_NONE)
                return true;
            record->entry.deadline_ms = NEVER;
        } else if (first == RDB_OPCODE_AUX) {
            if (read_field(file, record)) return true;
        } else if (first == RDB_OPCODE_FUNCTION) {
            record->kind = RDB_RECORD_FUNCTION;
            return rdb_read_string(reader, &record->text);
        } else {
            read_modifier(file, first, &record->entry.deadline_ms);
        }
    }
    return false;
}

bool rdb_file_next_field(RdbFile *file, RdbRecord *record) {
    uint8_t first;
    return rdb_read_byte(&file->reader, &first) && first == RDB_OPCODE_AUX &&
           read_field(file, record);
}

bool rdb_file_may_hold_data(const char *path) {
    constexpr size_t EMPTY_SIZE_MAX = 1024;
    MappedFile mapped;
    Buffer error = {};
    bool may_hold = file_info(path).size > EMPTY_SIZE_MAX || !file_map(path, &mapped, &error);
    buffer_free(&error);
    if (may_hold) return true;
    RdbFile file = rdb_file_open(mapped.bytes);
    for (RdbRecord record; rdb_file_next(&file, &record);) {
        may_hold |= record.kind != RDB_RECORD_FIELD;
        if (record.kind == RDB_RECORD_KEY) value_free(record.entry.value);
    }
    may_hold |= rdb_failed(&file.reader);
    rdb_file_close(&file);
    file_unmap(&mapped);
    return may_hold;
}

// Damage often shows as nonsense before the checksum is reached, and must not pass for a feature
// that we lack.
static bool ends_in_wrong_checksum(RdbFile *file) {
    if (file->ended || file->record_offset == 0 || file->source) return false;
    if (file->bytes.size <= file->summed + RDB_CHECKSUM_SIZE) return false;
    size_t offset = file->bytes.size - RDB_CHECKSUM_SIZE;
    sum_up_to(file, offset);
    return (uint8_t)file->bytes.data[offset - 1] == RDB_OPCODE_END &&
           !is_checksum_right(file, file->bytes.data + offset);
}

void rdb_file_explain(RdbFile *file, Buffer *out) {
    buffer_printf(out, "at offset %zu", file->record_offset);
    if (file->in_key) buffer_printf(out, ", key \"%.*s\"", SLICE_PRINT(buffer_slice(&file->key)));
    buffer_printf(out, ": %s", buffer_text(&file->reader.error));
    if (ends_in_wrong_checksum(file))
        buffer_printf(out, " (the file is damaged: its checksum does not match)");
}
