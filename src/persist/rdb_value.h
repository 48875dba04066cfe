// Values in RDB. Each data type declares its encodings in rdb_TYPE.c with the rows below;
// rdb_string.c is the smallest example.
//
// Threads: Readers and writers run on any thread and share no state. Commands may be reading a
//          value while it is written, so a writer must not change it in any way.
#pragma once
#include "base/registry.h"
#include "persist/rdb_reader.h"
#include "persist/rdb_writer.h"
#include "types/type.h"

// A reader builds its result in `*value`, which starts as value_none(). If it fails, or leaves the
// RdbReader failed, the caller frees whatever is there; the caller also drops an empty collection.
// It keeps parts whose deadline has passed, because a log that follows may still refer to them.
typedef struct RdbValueReader {
    RdbType type;
    bool (*read)(RdbReader *reader, RdbType type, Value *value);
} RdbValueReader;

// The same for a module's type. The caller reads the id before it and RDB_FIELD_END after it.
typedef struct RdbModuleReader {
    const char *name;
    bool (*read)(RdbReader *reader, unsigned version, Value *value);
} RdbModuleReader;

// Applies what rdb_write_extra saved under `name` to the value just read, which it may change or
// replace. `extra` is as untrusted as the rest, and the value may be of any type.
typedef struct RdbExtraReader {
    const char *name;
    bool (*read)(RdbReader *extra, Value *value);
} RdbExtraReader;

// A writer calls rdb_write_extra if it needs to, then rdb_write_type or rdb_write_module_type, and
// then writes the value.
typedef struct RdbValueWriter {
    TypeId type;
    void (*write)(RdbWriter *writer, Value value);
} RdbValueWriter;

#define RDB_ROW(table, Type, row, ...)     \
    static const Type row = {__VA_ARGS__}; \
    REGISTRY_ADD(table, Type, row)

#define RDB_READER(type, read) RDB_ROW(ondol_rdb_readers, RdbValueReader, reads_##type, type, read)
#define RDB_MODULE_READER(name, read) \
    RDB_ROW(ondol_rdb_modules, RdbModuleReader, read##_row, name, read)
#define RDB_EXTRA_READER(name, read) \
    RDB_ROW(ondol_rdb_extras, RdbExtraReader, read##_row, name, read)
#define RDB_WRITER(type, write) \
    RDB_ROW(ondol_rdb_writers, RdbValueWriter, writes_##type, type, write)

// Saves state that the encoding has no room for, where Redis and Valkey pass over it: in an
// auxiliary field before the key in a file, after the value in a DUMP payload. At most once for a
// value. A second RdbWriter can make the bytes.
void rdb_write_extra(RdbWriter *writer, const char *name, Slice bytes);

// A type after RDB_STREAM_3 raises the version of the whole file or payload.
void rdb_write_type(RdbWriter *writer, RdbType type);
void rdb_write_module_type(RdbWriter *writer, const char *name, unsigned version);
void rdb_write_module_end(RdbWriter *writer);

// For the containers of values, rdb_file.h and rdb_payload.h.

#define RDB_EXTRA_PREFIX "ondol-" // Followed by the extra's name.

void rdb_write_value(RdbWriter *writer, Value value);
void rdb_write_entry(RdbWriter *writer, const Entry *entry); // With its key and deadline.

// On failure these leave value_none(), as they do for an empty collection. A packed string borrows
// as rdb_read_string's result does.
[[nodiscard]] bool rdb_read_value(RdbReader *reader, uint8_t type_byte, Value *value);
[[nodiscard]] bool rdb_read_extra(RdbReader *reader, Slice name, Slice bytes, Value *value);
