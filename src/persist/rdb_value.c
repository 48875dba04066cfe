#include "persist/rdb_value.h"

#include <stdio.h>

#include "base/check.h"

REGISTRY_DECLARE(ondol_rdb_readers, RdbValueReader);
REGISTRY_DECLARE(ondol_rdb_modules, RdbModuleReader);
REGISTRY_DECLARE(ondol_rdb_extras, RdbExtraReader);
REGISTRY_DECLARE(ondol_rdb_writers, RdbValueWriter);

static const RdbValueReader *readers[2 * RDB_VALKEY_TYPES];
static const RdbValueWriter *writers[TYPE_COUNT];

[[gnu::constructor]] static void index_rows() {
    REGISTRY_EACH (ondol_rdb_readers, row) readers[(*row)->type] = *row;
    REGISTRY_EACH (ondol_rdb_writers, row) writers[(*row)->type] = *row;
}

void rdb_write_extra(RdbWriter *writer, const char *name, Slice bytes) {
    char field[64];
    snprintf(field, sizeof field, RDB_EXTRA_PREFIX "%s", name);
    RdbWriter trailer = {.compresses = writer->compresses};
    RdbWriter *to = writer->entry ? writer : &trailer;
    rdb_write_field(to, field, bytes);
    if (to == &trailer) buffer_append(&writer->extra, buffer_slice(&trailer.out));
    rdb_writer_free(&trailer);
}

void rdb_write_type(RdbWriter *writer, RdbType type) {
    const Entry *entry = writer->entry;
    if (type > RDB_STREAM_3) writer->has_field_deadlines = true;
    if (entry && entry->deadline_ms != NEVER) {
        rdb_write_byte(writer, RDB_OPCODE_DEADLINE_MS);
        rdb_write_time(writer, entry->deadline_ms);
    }
    rdb_write_byte(writer, (uint8_t)type);
    if (entry) rdb_write_string(writer, entry->key);
}

void rdb_write_module_type(RdbWriter *writer, const char *name, unsigned version) {
    rdb_write_type(writer, RDB_MODULE);
    rdb_write_length(writer, rdb_module_id(name, version));
}

void rdb_write_module_end(RdbWriter *writer) { rdb_write_length(writer, RDB_FIELD_END); }

void rdb_write_value(RdbWriter *writer, Value value) {
    ASSERT(writers[value.type]);
    writers[value.type]->write(writer, value);
}

void rdb_write_entry(RdbWriter *writer, const Entry *entry) {
    writer->entry = entry;
    rdb_write_value(writer, entry->value);
    writer->entry = nullptr;
}

static bool read_module_value(RdbReader *reader, RdbType, Value *value) {
    uint64_t id, end;
    char name[RDB_MODULE_NAME_SIZE + 1];
    if (!rdb_read_length(reader, &id)) return false;
    rdb_module_name(id, name);
    REGISTRY_EACH (ondol_rdb_modules, row) {
        if (strcmp((*row)->name, name) != 0) continue;
        return (*row)->read(reader, rdb_module_version(id), value) &&
               rdb_read_length(reader, &end) &&
               (end == RDB_FIELD_END || rdb_fail(reader, "a %s value has too many fields", name));
    }
    return rdb_fail(reader, "its type, %s, is from a module that Ondol lacks", name);
}

RDB_READER(RDB_MODULE, read_module_value);

// Keeps the value only if it is whole and not empty.
static bool finish_value(RdbReader *reader, bool succeeded, Value *value) {
    if (!succeeded) rdb_fail(reader, "a value is damaged");
    bool is_empty = value->form == VALUE_OBJECT && !rdb_failed(reader) &&
                    !value_type(*value)->may_be_empty && value_type(*value)->count(*value) == 0;
    if (rdb_failed(reader) || is_empty) {
        value_free(*value);
        *value = value_none();
    }
    return !rdb_failed(reader);
}

bool rdb_read_value(RdbReader *reader, uint8_t type_byte, Value *value) {
    bool is_valkeys = reader->version == RDB_VERSION_VALKEY && type_byte > RDB_STREAM_3;
    const RdbValueReader *row = readers[is_valkeys ? RDB_VALKEY_TYPES + type_byte : type_byte];
    *value = value_none();
    if (!row) return rdb_fail(reader, "its type, number %u, is one that Ondol lacks", type_byte);
    return finish_value(reader, row->read(reader, row->type, value), value);
}

bool rdb_read_extra(RdbReader *reader, Slice name, Slice bytes, Value *value) {
    if (value->form == VALUE_NONE) return true;
    REGISTRY_EACH (ondol_rdb_extras, row) {
        if (!slice_equal(name, slice_of((*row)->name))) continue;
        RdbReader extra = rdb_reader(bytes, reader->version);
        bool succeeded = (*row)->read(&extra, value);
        if (rdb_failed(&extra)) rdb_fail(reader, "%s", buffer_text(&extra.error));
        rdb_reader_free(&extra);
        return finish_value(reader, succeeded, value);
    }
    rdb_fail(reader, "its part \"%.*s\" is from a later version of Ondol", SLICE_PRINT(name));
    return finish_value(reader, false, value);
}
