// Makes a value from its parts in the order of its text, whatever format they come from.
//
// A scalar is appended to `out` with a json_put function and followed by json_builder_add. Inside
// an object each value has json_builder_name before it. Of members with one name, the last value
// stands in the first one's place.
#pragma once
#include "types/json_wide.h"

typedef struct JsonLevel {
    size_t start, child; // In `out`: where the container starts, and where its next child does.
    size_t count;
    uint64_t name_bits; // A filter of the names so far.
    bool named, repeats;
    JsonWide *wide; // Once it has outgrown a node. Then `out` holds only the next child.
} JsonLevel;

typedef struct JsonBuilder {
    Buffer *out;
    size_t start;
    size_t depth, height; // The containers that are open, and the most that were asked for.
    JsonLevel levels[JSON_DEPTH_MAX];
} JsonBuilder;

void json_builder_start(JsonBuilder *builder, Buffer *out);
void json_builder_add(JsonBuilder *builder);
void json_builder_name(JsonBuilder *builder, Slice name);
[[nodiscard]] bool json_builder_open(JsonBuilder *builder, JsonKind kind); // False if too deep.
void json_builder_close(JsonBuilder *builder);

// Frees what has been built, finished or not, and leaves `out` as it was at the start.
void json_builder_abandon(JsonBuilder *builder);
