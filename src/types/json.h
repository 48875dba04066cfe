// JSON values, packed so that one part is read or changed without touching the rest. The layout is
// in json_node.h; json_parse.h, json_print.h, json_query.h and json_edit.h do the work on them.
//
// Ownership:  A value is a few bytes in a Buffer, a document or its parent, and may own memory
//             elsewhere. Moving those bytes moves the ownership, and json_free ends it. Children
//             and strings are borrowed until the document changes.
// Threads:    No locking inside. Reading changes nothing, so readers may run side by side.
// Invariants: 1. Strings and names are UTF-8, and an object has each name once.
//             2. Containers nest at most JSON_DEPTH_MAX deep, which bounds every recursion.
#pragma once
#include "types/json_number.h"
#include "types/type.h"

constexpr int JSON_DEPTH_MAX = 128;

// The first byte of a value.
typedef struct Json {
    uint8_t tag;
} Json;

typedef enum { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } JsonKind;

JsonKind json_kind(const Json *value);
static inline bool json_is_container(const Json *value) { return json_kind(value) >= JSON_ARRAY; }

// Each needs a value of its kind.
bool json_bool(const Json *value);
JsonNumber json_number(const Json *value);
Slice json_string(const Json *value);
size_t json_count(const Json *container);
const Json *json_at(const Json *container, size_t position);             // Below the count.
const Json *json_find(const Json *object, Slice name, size_t *position); // Null if absent.

size_t json_memory(const Json *value);         // Its own bytes and all that it owns; O(1).
bool json_equal(const Json *a, const Json *b); // 1 is not 1.0; members may be in any order.

// Walks a container's children: `for (JsonWalk at = json_walk(container); json_next(&at);)`.
typedef struct JsonWalk {
    const Json *value;
    Slice name; // In an object.
    size_t position;

    const Json *next, *end;
    const struct JsonPage *next_page;
    size_t pages_left;
    bool named;
} JsonWalk;

JsonWalk json_walk(const Json *container);
bool json_next(JsonWalk *walk);

// These append a new value to `out`.
void json_put_null(Buffer *out);
void json_put_bool(Buffer *out, bool value);
void json_put_number(Buffer *out, JsonNumber number);
void json_put_string(Buffer *out, Slice text);
void json_put_empty(Buffer *out, JsonKind container_kind);
void json_put_copy(Buffer *out, const Json *value);
void json_put_joined(Buffer *out, const Json *string, Slice suffix); // Takes `string` over.

static inline const Json *json_in(const Buffer *buffer, size_t offset) {
    return (const Json *)(buffer->data + offset);
}

// Loops with `value` at each of the values that lie back to back in a buffer.
#define JSON_EACH(buffer, value)                           \
    for (const Json *value = (const Json *)(buffer)->data; \
         value && value < json_in(buffer, (buffer)->size); value = json_after(value))

const Json *json_after(const Json *value);

void json_free(const Json *value);
void json_free_all(Buffer *values); // Frees each value in the buffer, and the buffer.

// What a key holds. A zeroed one has no value yet.
typedef struct JsonDocument {
    Json *root;
} JsonDocument;

extern const ValueType json_type;

// Takes `value` over as the root. The old root has been freed or taken over already.
void json_document_store(JsonDocument *document, const Json *value);
JsonDocument json_document_copy(const JsonDocument *document);
void json_document_free(JsonDocument *document);
