// Strings in RDB.
#include "persist/rdb_value.h"
#include "types/bitmap.h"

static bool read_string(RdbReader *reader, RdbType, Value *value) {
    Slice bytes;
    if (!rdb_read_string(reader, &bytes)) return false;
    if (!bitmap_compress(bytes, bytes.size, value)) *value = value_string(bytes);
    return true;
}

static void write_string(RdbWriter *writer, Value value) {
    rdb_write_type(writer, RDB_STRING);
    rdb_write_string_value(writer, value);
}

RDB_READER(RDB_STRING, read_string);
RDB_WRITER(TYPE_STRING, write_string);
