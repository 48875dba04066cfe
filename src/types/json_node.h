// How a JSON value is packed. Only the files behind json.h include this.
//
// A node is a tag byte and a payload. The tag holds the form (3 bits) and the payload's size
// (5 bits); a size that does not fit follows as a varint. So any node is skipped in O(1).
//
//   CONSTANT     nothing for null; one byte for a boolean
//   INTEGER      zigzag, in 0 to 8 bytes; above INT64_MAX, its 8 bytes and a zero
//   REAL         a varint of the exponent and the sign, then the digits in 0 to 8 bytes
//   STRING       the bytes
//   ARRAY        a count byte, then the items
//   OBJECT       a count byte, then a STRING and a value for each member
//   LONG_STRING  a pointer to the bytes, and their number
//   WIDE         a pointer to a JsonWide, and the memory that it owns
//
// Invariants: 1. ARRAY and OBJECT hold at most NODE_CHILDREN_MAX children in NODE_INLINE_MAX bytes,
//                and a STRING that is a value as many bytes. So no change moves much.
//             2. ARRAY and OBJECT hold no LONG_STRING or WIDE. So they own no memory.
#pragma once
#include "base/mem.h"
#include "base/varint.h"
#include "types/json.h"

typedef enum {
    NODE_CONSTANT,
    NODE_INTEGER,
    NODE_REAL,
    NODE_STRING,
    NODE_ARRAY,
    NODE_OBJECT,
    NODE_LONG_STRING,
    NODE_WIDE,
} NodeForm;

enum {
    NODE_FORM_SHIFT = 5,
    NODE_SIZE_FOLLOWS = 31,
    NODE_HEADER_MAX = 1 + VARINT_MAX,
    NODE_WORD = 6, // Enough for a user-space address or size.
    NODE_INLINE_MAX = 1024,
    NODE_CHILDREN_MAX = 64,
};

ALWAYS_INLINE NodeForm node_form(const Json *node) { return node->tag >> NODE_FORM_SHIFT; }

ALWAYS_INLINE Slice node_payload(const Json *node) {
    const uint8_t *at = &node->tag + 1;
    size_t size = node->tag & NODE_SIZE_FOLLOWS;
    if (size == NODE_SIZE_FOLLOWS) size = varint_read(&at);
    return (Slice){(const char *)at, size};
}

// What follows the node.
ALWAYS_INLINE const Json *node_skip(const Json *node) {
    Slice payload = node_payload(node);
    return (const Json *)(payload.data + payload.size);
}

ALWAYS_INLINE Slice node_span(const Json *from, const Json *to) {
    return (Slice){(const char *)from, (size_t)(to - from)};
}

ALWAYS_INLINE Slice node_bytes(const Json *node) { return node_span(node, node_skip(node)); }

ALWAYS_INLINE size_t node_header_size(size_t payload_size) {
    return payload_size < NODE_SIZE_FOLLOWS ? 1 : 1 + varint_size(payload_size);
}

// Returns where the payload goes.
ALWAYS_INLINE uint8_t *node_write_header(uint8_t *out, NodeForm form, size_t size) {
    *out++ = (uint8_t)(form << NODE_FORM_SHIFT | MIN(size, NODE_SIZE_FOLLOWS));
    return size < NODE_SIZE_FOLLOWS ? out : varint_write(out, size);
}

// Appends a node and returns its payload, for the caller to fill in.
ALWAYS_INLINE uint8_t *node_add(Buffer *out, NodeForm form, size_t size) {
    uint8_t *start = (uint8_t *)buffer_reserve(out, NODE_HEADER_MAX + size);
    uint8_t *payload = node_write_header(start, form, size);
    out->size += (size_t)(payload - start) + size;
    return payload;
}

// The last two forms are references.

static inline void node_add_reference(Buffer *out, NodeForm form, void *pointer, size_t size) {
    uint8_t *payload = node_add(out, form, 2 * NODE_WORD);
    store_uint(payload, (uintptr_t)pointer, NODE_WORD);
    store_uint(payload + NODE_WORD, size, NODE_WORD);
}

ALWAYS_INLINE bool node_is_reference(const Json *node) {
    return node_form(node) >= NODE_LONG_STRING;
}

ALWAYS_INLINE void *node_pointer(const Json *reference) {
    return (void *)(uintptr_t)load_uint(reference + 1, NODE_WORD);
}

ALWAYS_INLINE size_t node_referred_size(const Json *reference) {
    return load_uint(reference + 1 + NODE_WORD, NODE_WORD);
}

// The memory that a node owns. It does not follow the pointer, which may be stale.
ALWAYS_INLINE size_t node_owned(const Json *node) {
    if (!node_is_reference(node)) return 0;
    size_t size = node_referred_size(node);
    return node_form(node) == NODE_WIDE ? size : mem_class(size);
}

// Some of a wide container's children, back to back as in an ARRAY or OBJECT.
typedef struct JsonPage {
    char *bytes; // An allocation of mem_class(size).
    size_t size;
    size_t first, count; // The position of the first child, and their number.
} JsonPage;
