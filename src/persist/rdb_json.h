// What the readers of a JSON document's encodings share: each step checks what it is given, adds
// it to the builder, and returns whether the reading may go on.
#pragma once
#include "persist/rdb_reader.h"
#include "types/json_builder.h"

[[nodiscard]] bool rdb_json_open(RdbReader *reader, JsonBuilder *builder, JsonKind kind);
[[nodiscard]] bool rdb_json_name(RdbReader *reader, JsonBuilder *builder, Slice name);
[[nodiscard]] bool rdb_json_string(RdbReader *reader, JsonBuilder *builder, Slice text);
[[nodiscard]] bool rdb_json_real(RdbReader *reader, JsonBuilder *builder, double value);
bool rdb_json_number(JsonBuilder *builder, JsonNumber number);
bool rdb_json_bool(JsonBuilder *builder, bool value);
bool rdb_json_null(JsonBuilder *builder);

// Reads one value in the CBOR of Redis 8.8. After a failure the builder is to be abandoned.
[[nodiscard]] bool rdb_read_json_cbor(RdbReader *cbor, JsonBuilder *builder);
