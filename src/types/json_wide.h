// An array or object that is too large to be one node, or that is being changed: its children in
// pages, and for an object with many an index of their names. Any container is changed by opening
// it as one of these and closing it again.
//
// Ownership:  It takes over the values that it is given, which must not borrow from it. A value
//             that is replaced or removed is the caller's to free or take over beforehand.
// Invariants: 1. A closed one has no empty page, and no overfull one of several children.
//             2. Pages are renumbered on closing. So after an insertion or a removal in an array,
//                only earlier positions may be used: work from the back.
#pragma once
#include "types/json.h"

typedef struct JsonWide JsonWide;

JsonWide *json_wide_new(JsonKind kind);
JsonWide *json_wide_open(const Json *container);   // Takes the container over.
void json_wide_close(JsonWide *wide, Buffer *out); // Appends it as a value, packed if it is small.
JsonWide *json_wide_copy(const JsonWide *wide);
void json_wide_free(JsonWide *wide); // With its children.

JsonKind json_wide_kind(const JsonWide *wide);
size_t json_wide_count(const JsonWide *wide);
JsonWalk json_wide_walk(const JsonWide *wide);
const Json *json_wide_at(const JsonWide *wide, size_t position);
const Json *json_wide_find(const JsonWide *object, Slice name, size_t *position);

void json_wide_replace(JsonWide *wide, size_t position, const Json *value);

// In an object the last member takes the place of the removed one, as in RedisJSON.
void json_wide_remove(JsonWide *wide, size_t position);

// `name` counts only in an object, which must not have it yet.
void json_wide_append(JsonWide *wide, Slice name, const Json *value);

// Adds a member, or frees and replaces the value of the one that has this name.
void json_wide_put(JsonWide *object, Slice name, const Json *value);

// `values` are back to back. `position` is at most the count.
void json_wide_insert(JsonWide *array, size_t position, Slice values);
