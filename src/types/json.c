#include "types/json.h"

#include "base/check.h"
#include "types/json_node.h"
#include "types/json_wide.h"

constexpr size_t LARGE_INTEGER_SIZE = 9;

JsonKind json_kind(const Json *value) {
    switch (node_form(value)) {
    case NODE_CONSTANT: return node_payload(value).size ? JSON_BOOL : JSON_NULL;
    case NODE_INTEGER:
    case NODE_REAL: return JSON_NUMBER;
    case NODE_STRING:
    case NODE_LONG_STRING: return JSON_STRING;
    case NODE_ARRAY: return JSON_ARRAY;
    case NODE_OBJECT: return JSON_OBJECT;
    default: return json_wide_kind(node_pointer(value));
    }
}

bool json_bool(const Json *value) { return node_payload(value).data[0]; }

JsonNumber json_number(const Json *value) {
    Slice payload = node_payload(value);
    if (node_form(value) == NODE_INTEGER) {
        if (payload.size == LARGE_INTEGER_SIZE)
            return (JsonNumber){.digits = load_u64(payload.data)};
        return json_integer(zigzag_decode(load_uint(payload.data, payload.size)));
    }
    const uint8_t *at = (const uint8_t *)payload.data, *end = at + payload.size;
    uint64_t scale = varint_read(&at);
    return (JsonNumber){.digits = load_uint(at, (size_t)(end - at)),
                        .exponent = (int)zigzag_decode(scale >> 1),
                        .negative = scale & 1,
                        .is_real = true};
}

Slice json_string(const Json *value) {
    if (node_form(value) == NODE_STRING) return node_payload(value);
    return (Slice){node_pointer(value), node_referred_size(value)};
}

size_t json_count(const Json *container) {
    if (node_form(container) == NODE_WIDE) return json_wide_count(node_pointer(container));
    return (uint8_t)node_payload(container).data[0];
}

JsonWalk json_walk(const Json *container) {
    if (node_form(container) == NODE_WIDE) return json_wide_walk(node_pointer(container));
    return (JsonWalk){.position = SIZE_MAX,
                      .next = (const Json *)node_payload(container).data + 1,
                      .end = node_skip(container),
                      .named = node_form(container) == NODE_OBJECT};
}

ALWAYS_INLINE bool step(JsonWalk *walk) {
    while (walk->next == walk->end) {
        if (walk->pages_left == 0) return false;
        walk->pages_left--;
        walk->next = (const Json *)walk->next_page->bytes;
        walk->end = walk->next + walk->next_page++->size;
    }
    walk->value = walk->next;
    if (walk->named) {
        walk->name = node_payload(walk->next);
        walk->value = node_skip(walk->next);
    }
    walk->next = node_skip(walk->value);
    walk->position++;
    return true;
}

bool json_next(JsonWalk *walk) { return step(walk); }

const Json *json_at(const Json *container, size_t position) {
    if (node_form(container) == NODE_WIDE) return json_wide_at(node_pointer(container), position);
    JsonWalk at = json_walk(container);
    while (step(&at))
        if (at.position == position) return at.value;
    UNREACHABLE();
}

const Json *json_find(const Json *object, Slice name, size_t *position) {
    if (node_form(object) == NODE_WIDE) return json_wide_find(node_pointer(object), name, position);
    for (JsonWalk at = json_walk(object); step(&at);)
        if (slice_equal(at.name, name)) {
            *position = at.position;
            return at.value;
        }
    return nullptr;
}

size_t json_memory(const Json *value) { return node_bytes(value).size + node_owned(value); }

static bool children_equal(const Json *a, const Json *b) {
    if (json_count(a) != json_count(b)) return false;
    for (JsonWalk left = json_walk(a), right = json_walk(b); step(&left) && step(&right);) {
        bool in_step = !left.named || slice_equal(left.name, right.name);
        const Json *other = in_step ? right.value : json_find(b, left.name, &(size_t){});
        if (!other || !json_equal(left.value, other)) return false;
    }
    return true;
}

bool json_equal(const Json *a, const Json *b) {
    JsonKind kind = json_kind(a);
    if (kind != json_kind(b)) return false;
    switch (kind) {
    case JSON_NULL: return true;
    case JSON_BOOL: return json_bool(a) == json_bool(b);
    case JSON_NUMBER: return slice_equal(node_bytes(a), node_bytes(b));
    case JSON_STRING: return slice_equal(json_string(a), json_string(b));
    default: return children_equal(a, b);
    }
}

void json_put_null(Buffer *out) { node_add(out, NODE_CONSTANT, 0); }
void json_put_bool(Buffer *out, bool value) { *node_add(out, NODE_CONSTANT, 1) = value; }

void json_put_number(Buffer *out, JsonNumber number) {
    int64_t integer;
    if (json_number_int64(number, &integer)) {
        uint64_t bits = zigzag_encode(integer);
        store_uint(node_add(out, NODE_INTEGER, uint_size(bits)), bits, uint_size(bits));
    } else if (number.is_real) {
        uint64_t scale = zigzag_encode(number.exponent) << 1 | number.negative;
        size_t size = uint_size(number.digits);
        uint8_t *payload = node_add(out, NODE_REAL, varint_size(scale) + size);
        store_uint(varint_write(payload, scale), number.digits, size);
    } else {
        uint8_t *payload = node_add(out, NODE_INTEGER, LARGE_INTEGER_SIZE);
        store_u64(payload, number.digits);
        payload[LARGE_INTEGER_SIZE - 1] = 0;
    }
}

// Appends a string and returns its bytes, for the caller to fill in.
static void *add_string(Buffer *out, size_t size) {
    if (size <= NODE_INLINE_MAX) return node_add(out, NODE_STRING, size);
    void *bytes = mem_alloc(mem_class(size));
    node_add_reference(out, NODE_LONG_STRING, bytes, size);
    return bytes;
}

void json_put_string(Buffer *out, Slice text) {
    bytes_copy(add_string(out, text.size), text.data, text.size);
}

void json_put_joined(Buffer *out, const Json *string, Slice suffix) {
    Slice text = json_string(string);
    size_t size = text.size + suffix.size;
    char *bytes;
    if (node_is_reference(string)) {
        bytes = mem_realloc(node_pointer(string), mem_class(size));
        node_add_reference(out, NODE_LONG_STRING, bytes, size);
    } else {
        bytes = add_string(out, size);
        bytes_copy(bytes, text.data, text.size);
    }
    bytes_copy(bytes + text.size, suffix.data, suffix.size);
}

void json_put_empty(Buffer *out, JsonKind container_kind) {
    *node_add(out, container_kind == JSON_ARRAY ? NODE_ARRAY : NODE_OBJECT, 1) = 0;
}

void json_put_copy(Buffer *out, const Json *value) {
    if (!node_is_reference(value)) buffer_append(out, node_bytes(value));
    else if (node_form(value) == NODE_WIDE)
        json_wide_close(json_wide_copy(node_pointer(value)), out);
    else json_put_string(out, json_string(value));
}

const Json *json_after(const Json *value) { return node_skip(value); }

void json_free(const Json *value) {
    if (node_form(value) == NODE_WIDE) json_wide_free(node_pointer(value));
    else if (node_form(value) == NODE_LONG_STRING) mem_free(node_pointer(value));
}

void json_free_all(Buffer *values) {
    JSON_EACH (values, value) json_free(value);
    buffer_free(values);
}

void json_document_store(JsonDocument *document, const Json *value) {
    Slice bytes = node_bytes(value);
    if (!document->root || mem_class(node_bytes(document->root).size) != mem_class(bytes.size)) {
        mem_free(document->root);
        document->root = mem_alloc(mem_class(bytes.size));
    }
    bytes_copy(document->root, bytes.data, bytes.size);
}

JsonDocument json_document_copy(const JsonDocument *document) {
    JsonDocument copy = {};
    Buffer root = {};
    json_put_copy(&root, document->root);
    json_document_store(&copy, json_in(&root, 0));
    buffer_free(&root);
    return copy;
}

void json_document_free(JsonDocument *document) {
    if (document->root) json_free(document->root);
    mem_free(document->root);
    document->root = nullptr;
}

// ---- The descriptor

static void free_value(Value value) { json_document_free(&(JsonDocument){value.root}); }

static Value copy_value(Value value) {
    return value_object(TYPE_JSON, json_document_copy(&(JsonDocument){value.root}).root);
}

// About as many as its allocations, which is what freeing it costs.
static size_t count_value(Value value) {
    return value.root ? 1 + node_owned(value.root) / NODE_INLINE_MAX : 0;
}

static size_t measure_value(Value value, size_t) {
    return mem_size(value.root) + node_owned(value.root);
}
static const char *name_encoding(Value) { return "raw"; }

const ValueType json_type = {
    .name = "ReJSON-RL",
    .free = free_value,
    .copy = copy_value,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
};
