// What a table maps a key to: a string in one of three forms, or a pointer with a type number.
//
// Ownership: A Value is a description and is copied freely. Whoever puts a heap string or an
//            object into a table frees it after taking it out; tables free neither.
#pragma once
#include <stdint.h>

#include "base/number.h"
#include "base/slice.h"

constexpr size_t VALUE_PACKED_MAX = 160;

typedef enum {
    VALUE_PACKED,  // Up to VALUE_PACKED_MAX borrowed bytes, which a table copies into its block.
    VALUE_INTEGER, // A string that is the canonical text of `integer`.
    VALUE_HEAP,    // Bytes in an allocation of their own, of mem_class(size) or more.
    VALUE_OBJECT,  // `root`, which means something to whoever knows `type`. Never null in a table.
    VALUE_NONE,    // No value. Never in a table.
} ValueForm;

// Two words, so that it travels in registers.
typedef struct Value {
    union {
        char *data;
        int64_t integer;
        void *root;
    };
    uint64_t size : 47;     // Of `data`.
    uint64_t is_marked : 1; // Of an object: a bit that a table keeps for its user.
    uint64_t form : 8;      // A ValueForm.
    uint64_t type : 8;      // Zero for strings.
} Value;

static inline Value value_none() { return (Value){.form = VALUE_NONE}; }

static inline Value value_integer(int64_t integer) {
    return (Value){.form = VALUE_INTEGER, .integer = integer};
}

static inline Value value_object(uint8_t type, void *root) {
    return (Value){.form = VALUE_OBJECT, .type = type, .root = root};
}

// Borrows at most VALUE_PACKED_MAX bytes and keeps them as they are.
static inline Value value_packed(Slice bytes) {
    return (Value){.form = VALUE_PACKED, .data = (char *)bytes.data, .size = bytes.size};
}

// Whether it has memory of its own, outside its entry.
static inline bool value_is_allocated(Value value) {
    return value.form == VALUE_HEAP || value.form == VALUE_OBJECT;
}

// A heap string of `size` bytes, not yet filled in.
Value value_heap(size_t size);

// Changes a heap string's size. Bytes that it gains are not filled in.
void value_heap_resize(Value *value, size_t size);

// The smallest form of a string. Short bytes stay borrowed; long ones are copied to the heap.
static inline Value value_string(Slice bytes) {
    int64_t integer;
    if (bytes.size <= 20 && slice_to_int64(bytes, &integer)) return value_integer(integer);
    if (bytes.size <= VALUE_PACKED_MAX) return value_packed(bytes);
    Value value = value_heap(bytes.size);
    memcpy(value.data, bytes.data, bytes.size);
    return value;
}

// The bytes of a string in any form. Those of an integer point into `digits`.
static inline Slice value_bytes(Value string, Digits *digits) {
    if (string.form == VALUE_INTEGER) return slice_from_int64(digits, string.integer);
    return (Slice){string.data, string.size};
}

// These act on heap strings and pass over every other form.
void value_string_free(Value value);
Value value_string_copy(Value value);
size_t value_string_memory(Value value);
