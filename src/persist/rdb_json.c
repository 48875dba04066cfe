// JSON documents in RDB, as RedisJSON's module type. All its encodings are read. The one written is
// the text, which every RedisJSON since 2.0 loads.
#include "persist/rdb_json.h"

#include "base/utf8.h"
#include "persist/rdb_value.h"
#include "types/json_parse.h"
#include "types/json_print.h"

#define MODULE_TYPE "ReJSON-RL"

enum { VERSION_TREE = 0, VERSION_TEXT_AND_INDEX = 2, VERSION_TEXT = 3, VERSION_CBOR = 4 };

enum {
    TREE_NULL = 1,
    TREE_STRING = 2,
    TREE_REAL = 4,
    TREE_INTEGER = 8,
    TREE_BOOL = 16,
    TREE_OBJECT = 32,
    TREE_ARRAY = 64,
    TREE_MEMBER = 128,
};

static bool added(JsonBuilder *builder) {
    json_builder_add(builder);
    return true;
}

static bool check_utf8(RdbReader *reader, Slice text) {
    return utf8_is_valid(text) || rdb_fail(reader, "a JSON string is not UTF-8");
}

bool rdb_json_open(RdbReader *reader, JsonBuilder *builder, JsonKind kind) {
    return json_builder_open(builder, kind) ||
           rdb_fail(reader, "a JSON document nests more than %d deep", JSON_DEPTH_MAX);
}

bool rdb_json_name(RdbReader *reader, JsonBuilder *builder, Slice name) {
    if (!check_utf8(reader, name)) return false;
    json_builder_name(builder, name);
    return true;
}

bool rdb_json_string(RdbReader *reader, JsonBuilder *builder, Slice text) {
    if (!check_utf8(reader, text)) return false;
    json_put_string(builder->out, text);
    return added(builder);
}

bool rdb_json_real(RdbReader *reader, JsonBuilder *builder, double value) {
    JsonNumber number;
    if (!json_real(value, JSON_FP64, &number))
        return rdb_fail(reader, "a JSON number is not finite");
    return rdb_json_number(builder, number);
}

bool rdb_json_number(JsonBuilder *builder, JsonNumber number) {
    json_put_number(builder->out, number);
    return added(builder);
}

bool rdb_json_bool(JsonBuilder *builder, bool value) {
    json_put_bool(builder->out, value);
    return added(builder);
}

bool rdb_json_null(JsonBuilder *builder) {
    json_put_null(builder->out);
    return added(builder);
}

static bool read_tree(RdbReader *reader, JsonBuilder *builder);

static bool read_tree_name(RdbReader *reader, JsonBuilder *builder) {
    uint64_t kind;
    Slice name;
    if (!rdb_read_module_integer(reader, &kind)) return false;
    if (kind != TREE_MEMBER) return rdb_fail(reader, "a JSON member has no name");
    return rdb_read_module_string(reader, &name) && rdb_json_name(reader, builder, name);
}

static bool read_tree_container(RdbReader *reader, JsonBuilder *builder, JsonKind kind) {
    uint64_t count;
    if (!rdb_read_module_integer(reader, &count) || !rdb_json_open(reader, builder, kind))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        if (kind == JSON_OBJECT && !read_tree_name(reader, builder)) return false;
        if (!read_tree(reader, builder)) return false;
    }
    json_builder_close(builder);
    return true;
}

static bool read_tree(RdbReader *reader, JsonBuilder *builder) {
    uint64_t kind, integer;
    double real;
    Slice text;
    if (!rdb_read_module_integer(reader, &kind)) return false;
    switch (kind) {
    case TREE_NULL: return rdb_json_null(builder);
    case TREE_STRING:
        return rdb_read_module_string(reader, &text) && rdb_json_string(reader, builder, text);
    case TREE_REAL:
        return rdb_read_module_double(reader, &real) && rdb_json_real(reader, builder, real);
    case TREE_INTEGER:
        return rdb_read_module_integer(reader, &integer) &&
               rdb_json_number(builder, json_integer((int64_t)integer));
    case TREE_BOOL:
        return rdb_read_module_string(reader, &text) &&
               rdb_json_bool(builder, slice_starts_with(text, SLICE("1")));
    case TREE_OBJECT: return read_tree_container(reader, builder, JSON_OBJECT);
    case TREE_ARRAY: return read_tree_container(reader, builder, JSON_ARRAY);
    default: return rdb_fail(reader, "a JSON value is of an unknown kind");
    }
}

static bool read_text(RdbReader *reader, Buffer *out) {
    Slice text;
    JsonParsed parsed;
    if (!rdb_read_module_string(reader, &text)) return false;
    return json_parse(text, out, &parsed) ||
           rdb_fail(reader, "a JSON document is invalid: %s", parsed.error);
}

// The search index that a preview of RedisJSON 2 saved beside a document.
static bool skip_index(RdbReader *reader) {
    uint64_t has_index;
    Slice index, field;
    if (!rdb_read_module_integer(reader, &has_index)) return false;
    return !has_index ||
           (rdb_read_module_string(reader, &index) && rdb_read_module_string(reader, &field));
}

static bool read_cbor(RdbReader *reader, JsonBuilder *builder) {
    Slice bytes;
    if (!rdb_read_module_string(reader, &bytes)) return false;
    RdbReader cbor = rdb_reader(bytes, reader->version);
    if (!rdb_read_json_cbor(&cbor, builder)) rdb_fail(reader, "%s", buffer_text(&cbor.error));
    else if (cbor.rest.size) rdb_fail(reader, "bytes follow a JSON document");
    rdb_reader_free(&cbor);
    return !rdb_failed(reader);
}

static bool read_root(RdbReader *reader, unsigned version, JsonBuilder *builder) {
    switch (version) {
    case VERSION_TREE: return read_tree(reader, builder);
    case VERSION_TEXT_AND_INDEX: return read_text(reader, builder->out) && skip_index(reader);
    case VERSION_TEXT: return read_text(reader, builder->out);
    case VERSION_CBOR: return read_cbor(reader, builder);
    default: return rdb_fail(reader, "a JSON document has the unknown encoding %u", version);
    }
}

static bool read_json(RdbReader *reader, unsigned version, Value *value) {
    Buffer root = {};
    JsonBuilder builder;
    JsonDocument document = {};
    json_builder_start(&builder, &root);
    if (read_root(reader, version, &builder)) {
        json_document_store(&document, json_in(&root, 0));
        *value = value_object(TYPE_JSON, document.root);
    } else {
        json_builder_abandon(&builder);
    }
    buffer_free(&root);
    return document.root;
}

static void write_json(RdbWriter *writer, Value value) {
    Buffer text = {};
    json_print(&(JsonPrinter){.out = &text, .size_max = SIZE_MAX}, value.root);
    rdb_write_module_type(writer, MODULE_TYPE, VERSION_TEXT);
    rdb_write_module_string(writer, buffer_slice(&text));
    rdb_write_module_end(writer);
    buffer_free(&text);
}

RDB_MODULE_READER(MODULE_TYPE, read_json);
RDB_WRITER(TYPE_JSON, write_json);
