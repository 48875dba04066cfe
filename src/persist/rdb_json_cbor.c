// The part of CBOR (RFC 8949) in which Redis 8.8 saves a JSON document: items of known length, and
// the little-endian typed arrays of RFC 8746.
#include <math.h>

#include "persist/rdb_json.h"

enum { UNSIGNED, NEGATIVE, BYTES, TEXT, ARRAY, MAP, TAG, SIMPLE };
enum { SIMPLE_FALSE = 20, SIMPLE_TRUE = 21, SIMPLE_NULL = 22 };
constexpr int ARGUMENT_FOLLOWS = 24;
constexpr int ARGUMENT_SIZES = 4;

// What starts an item: its major type and a number, which took `size` more bytes.
typedef struct Head {
    unsigned major;
    uint64_t argument;
    size_t size;
} Head;

typedef struct TypedArray {
    uint32_t tag;
    uint8_t size;
    enum { OF_UNSIGNED, OF_SIGNED, OF_FLOATS, OF_BFLOATS } kind;
} TypedArray;

static const TypedArray typed_arrays[] = {
    {64, 1, OF_UNSIGNED}, {69, 2, OF_UNSIGNED}, {70, 4, OF_UNSIGNED}, {71, 8, OF_UNSIGNED},
    {72, 1, OF_SIGNED},   {77, 2, OF_SIGNED},   {78, 4, OF_SIGNED},   {79, 8, OF_SIGNED},
    {84, 2, OF_FLOATS},   {85, 4, OF_FLOATS},   {86, 8, OF_FLOATS},   {65536, 2, OF_BFLOATS},
};

static bool unknown(RdbReader *cbor) {
    rdb_fail(cbor, "a JSON document has CBOR that is not JSON");
    return false;
}

static bool read_head(RdbReader *cbor, Head *head) {
    uint8_t byte;
    Slice bytes;
    if (!rdb_read_byte(cbor, &byte)) return false;
    *head = (Head){.major = byte >> 5, .argument = byte & 31};
    if (head->argument < ARGUMENT_FOLLOWS) return true;
    if (head->argument >= ARGUMENT_FOLLOWS + ARGUMENT_SIZES) return unknown(cbor);
    head->size = (size_t)1 << (head->argument - ARGUMENT_FOLLOWS);
    if (!rdb_read_raw(cbor, head->size, &bytes)) return false;
    head->argument = __builtin_bswap64(load_uint(bytes.data, bytes.size)) >> (64 - 8 * head->size);
    return true;
}

static bool read_string(RdbReader *cbor, unsigned major, Slice *bytes) {
    Head head;
    if (!read_head(cbor, &head)) return false;
    if (head.major != major) return unknown(cbor);
    return rdb_read_raw(cbor, head.argument, bytes);
}

// An IEEE 754 number of 2, 4 or 8 bytes.
static double float_of(uint64_t bits, size_t size) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } number = {bits};
    if (size == 8) return number.wide;
    if (size == 4) return number.narrow;
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    if (exponent == 31) return NAN;
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

static bool add_element(RdbReader *cbor, JsonBuilder *builder, const TypedArray *type,
                        uint64_t bits) {
    uint64_t sign = (uint64_t)1 << (8 * type->size - 1);
    switch (type->kind) {
    case OF_UNSIGNED: return rdb_json_number(builder, (JsonNumber){.digits = bits});
    case OF_SIGNED: return rdb_json_number(builder, json_integer((int64_t)((bits ^ sign) - sign)));
    case OF_FLOATS: return rdb_json_real(cbor, builder, float_of(bits, type->size));
    default: return rdb_json_real(cbor, builder, float_of(bits << 16, sizeof(float)));
    }
}

static bool read_typed_array(RdbReader *cbor, JsonBuilder *builder, uint64_t tag) {
    const TypedArray *type = nullptr;
    for (size_t i = 0; i < COUNT_OF(typed_arrays); i++)
        if (typed_arrays[i].tag == tag) type = &typed_arrays[i];
    Slice bytes;
    if (!read_string(cbor, BYTES, &bytes)) return false;
    if (!type || bytes.size % type->size) return unknown(cbor);
    if (!rdb_json_open(cbor, builder, JSON_ARRAY)) return false;
    for (; bytes.size; bytes = slice_from(bytes, type->size))
        if (!add_element(cbor, builder, type, load_uint(bytes.data, type->size))) return false;
    json_builder_close(builder);
    return true;
}

static bool read_container(RdbReader *cbor, JsonBuilder *builder, JsonKind kind, uint64_t count) {
    if (!rdb_json_open(cbor, builder, kind)) return false;
    for (uint64_t i = 0; i < count; i++) {
        Slice name;
        if (kind == JSON_OBJECT &&
            !(read_string(cbor, TEXT, &name) && rdb_json_name(cbor, builder, name)))
            return false;
        if (!rdb_read_json_cbor(cbor, builder)) return false;
    }
    json_builder_close(builder);
    return true;
}

static bool add_simple(RdbReader *cbor, JsonBuilder *builder, Head head) {
    if (head.size > 1) return rdb_json_real(cbor, builder, float_of(head.argument, head.size));
    if (head.argument == SIMPLE_NULL) return rdb_json_null(builder);
    if (head.argument != SIMPLE_FALSE && head.argument != SIMPLE_TRUE) return unknown(cbor);
    return rdb_json_bool(builder, head.argument == SIMPLE_TRUE);
}

bool rdb_read_json_cbor(RdbReader *cbor, JsonBuilder *builder) {
    Head head;
    Slice text;
    if (!read_head(cbor, &head)) return false;
    switch (head.major) {
    case UNSIGNED: return rdb_json_number(builder, (JsonNumber){.digits = head.argument});
    case NEGATIVE:
        if (head.argument > INT64_MAX)
            return rdb_json_real(cbor, builder, -1 - (double)head.argument);
        return rdb_json_number(builder, json_integer(-1 - (int64_t)head.argument));
    case TEXT:
        return rdb_read_raw(cbor, head.argument, &text) && rdb_json_string(cbor, builder, text);
    case ARRAY: return read_container(cbor, builder, JSON_ARRAY, head.argument);
    case MAP: return read_container(cbor, builder, JSON_OBJECT, head.argument);
    case TAG: return read_typed_array(cbor, builder, head.argument);
    case SIMPLE: return add_simple(cbor, builder, head);
    default: return unknown(cbor);
    }
}
