// The types that a key's value can have. Each has one descriptor, so that code which handles any
// value needs no switch over types.
//
// An object is known by one word, its root, which its key's entry stores. A change may move the
// root, so a type's handle is a struct of just that word, such as `struct Hash { Table table; }`,
// and its functions take a pointer to the handle.
#pragma once
#include "base/buffer.h"
#include "containers/table.h"
#include "containers/value.h"

// These numbers are never saved.
typedef enum {
    TYPE_STRING, // Needs no object: see ValueForm.
    TYPE_LIST,
    TYPE_SET,
    TYPE_ZSET,
    TYPE_HASH,
    TYPE_STREAM,
    TYPE_BITMAP, // A string that is mostly zeros, compressed.
    TYPE_BLOOM,
    TYPE_JSON,
    TYPE_COUNT,
} TypeId;

typedef struct ValueType {
    const char *name;    // As TYPE gives it.
    bool may_be_empty;   // Otherwise a value without elements is a missing key.
    bool records_undo;   // Every function that changes a value records that; see undo.h.
    void (*free)(Value); // Like `count`, it accepts the null root of a collection just created.
    Value (*copy)(Value);
    size_t (*count)(Value); // Elements, in O(1).
    // Bytes outside the key's entry. A large value may be judged by about so many elements.
    size_t (*memory)(Value, size_t samples);
    const char *(*encoding)(Value); // The nearest of Redis's names.

    // Optional: no part of the value expires before this time. O(1).
    int64_t (*due_ms)(Value);
    // Optional: one stage of fetching the member with that hash; see table_prefetch.
    void (*prefetch)(Value, uint64_t member_hash, PrefetchStage stage);
    // Optional: the table that holds its elements, which may be empty; for compaction.
    Table (*table)(Value);
} ValueType;

// Indexed by TypeId.
extern const ValueType *const value_types[TYPE_COUNT];

static inline const ValueType *value_type(Value value) { return value_types[value.type]; }

static inline void value_free(Value value) {
    if (value_is_allocated(value)) value_type(value)->free(value);
}

constexpr size_t SAMPLES_FEW = 64;
constexpr size_t SAMPLES_MANY = 8192;

static inline size_t value_memory(Value value) {
    return value_type(value)->memory(value, SAMPLES_MANY);
}

// When a value next needs a visit for the sake of its parts, or NEVER.
static inline int64_t value_due_ms(Value value) {
    bool has_parts = value.form == VALUE_OBJECT && value_type(value)->due_ms;
    return has_parts ? value_type(value)->due_ms(value) : NEVER;
}
