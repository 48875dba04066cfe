#include "types/json_builder.h"

#include "types/json_node.h"

constexpr size_t SMALL_HEADER = 2; // An open container's room for its tag and count.

void json_builder_start(JsonBuilder *builder, Buffer *out) {
    builder->out = out;
    builder->start = out->size;
    builder->depth = builder->height = 0;
}

// The children that are in `out`, before the offset `end`.
static JsonWalk walk_level(const JsonBuilder *builder, const JsonLevel *level, size_t end) {
    return (JsonWalk){.next = json_in(builder->out, level->start + SMALL_HEADER),
                      .end = json_in(builder->out, end),
                      .named = level->named};
}

static bool fits_node(const JsonBuilder *builder, const JsonLevel *level) {
    const Json *child = json_in(builder->out, level->child);
    return level->count <= NODE_CHILDREN_MAX && !level->repeats &&
           builder->out->size - level->start - SMALL_HEADER <= NODE_INLINE_MAX &&
           !node_is_reference(level->named ? node_skip(child) : child);
}

static void move_to_wide(JsonBuilder *builder, JsonLevel *level) {
    if (!level->wide) level->wide = json_wide_new(level->named ? JSON_OBJECT : JSON_ARRAY);
    for (JsonWalk at = walk_level(builder, level, builder->out->size); json_next(&at);) {
        if (level->named) json_wide_put(level->wide, at.name, at.value);
        else json_wide_append(level->wide, at.name, at.value);
    }
    builder->out->size = level->start + SMALL_HEADER;
}

void json_builder_add(JsonBuilder *builder) {
    if (builder->depth == 0) return;
    JsonLevel *level = &builder->levels[builder->depth - 1];
    level->count++;
    if (level->wide || !fits_node(builder, level)) move_to_wide(builder, level);
    level->child = builder->out->size;
}

// One of 64 bits, chosen by the size and the last bytes, where names tend to differ.
static uint64_t name_bit(Slice name) {
    size_t size = MIN(name.size, sizeof(uint64_t));
    uint64_t sample = load_uint(name.data + name.size - size, size) + name.size;
    return (uint64_t)1 << (sample * 0x9e3779b97f4a7c15 >> 58);
}

void json_builder_name(JsonBuilder *builder, Slice name) {
    JsonLevel *level = &builder->levels[builder->depth - 1];
    uint64_t bit = name_bit(name);
    if (level->name_bits & bit)
        for (JsonWalk at = walk_level(builder, level, level->child); json_next(&at);)
            level->repeats |= slice_equal(at.name, name);
    level->name_bits |= bit;
    bytes_copy(node_add(builder->out, NODE_STRING, name.size), name.data, name.size);
}

bool json_builder_open(JsonBuilder *builder, JsonKind kind) {
    builder->height = MAX(builder->height, builder->depth + 1);
    if (builder->depth == JSON_DEPTH_MAX) return false;
    size_t start = builder->out->size;
    json_put_empty(builder->out, kind);
    builder->levels[builder->depth++] =
        (JsonLevel){.start = start, .child = builder->out->size, .named = kind == JSON_OBJECT};
    return true;
}

// Writes the header, for which the children of all but the smallest containers move up.
static void seal(Buffer *out, const JsonLevel *level) {
    size_t size = out->size - level->start - SMALL_HEADER;
    size_t header_size = node_header_size(1 + size) + 1;
    buffer_reserve(out, header_size);
    uint8_t *start = (uint8_t *)out->data + level->start;
    if (header_size > SMALL_HEADER) memmove(start + header_size, start + SMALL_HEADER, size);
    *node_write_header(start, level->named ? NODE_OBJECT : NODE_ARRAY, 1 + size) =
        (uint8_t)level->count;
    out->size = level->start + header_size + size;
}

void json_builder_close(JsonBuilder *builder) {
    JsonLevel *level = &builder->levels[--builder->depth];
    if (level->wide) {
        builder->out->size = level->start;
        json_wide_close(level->wide, builder->out);
    } else {
        seal(builder->out, level);
    }
    json_builder_add(builder);
}

void json_builder_abandon(JsonBuilder *builder) {
    bool finished = builder->depth == 0 && builder->out->size > builder->start;
    if (finished) json_free(json_in(builder->out, builder->start));
    for (size_t i = 0; i < builder->depth; i++)
        if (builder->levels[i].wide) json_wide_free(builder->levels[i].wide);
    builder->out->size = builder->start;
}
