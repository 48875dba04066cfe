// A stream's entries in RDB: a count of nodes, each a base ID as a string and a listpack.
//
//   listpack:  live count, deleted count, name count, shared names..., 0, entries...
//   entry:     flags, ms - base ms, seq - base seq, fields, how many items came before this one
//   fields:    values... if it has the shared names; otherwise a count, then names and values
//
// A node is one run, in both directions.
#include "base/vector.h"
#include "persist/listpack.h"
#include "persist/packed.h"
#include "persist/rdb_stream.h"

enum { FLAG_DELETED = 1, FLAG_SHARED_NAMES = 2 };
constexpr int ENTRY_HEAD_ITEMS = 3;

// Long names may be stored once for each entry. No node that Redis writes under settings in use
// repeats them to more than this, and a small payload must not be able to fill the memory.
constexpr int REPEATED_NAMES_FACTOR = 128;
constexpr size_t REPEATED_NAMES_FREE_BYTES = 1 << 20;

typedef VECTOR(PackedItem) Items;

typedef struct NodeReader {
    Stream *stream;
    PackedWalk walk;
    StreamId base;
    size_t live_count; // Of the entries read so far.
    Items names, items;
    VECTOR(Slice) words;
} NodeReader;

static bool refuse(NodeReader *node, const char *what) {
    return rdb_fail(node->walk.reader, "a stream has %s", what);
}

static bool read_count(NodeReader *node, size_t *count) {
    int64_t number;
    if (!packed_expect_int64(&node->walk, &number)) return false;
    *count = (size_t)number;
    return *count <= node->walk.rest.size || refuse(node, "an impossible count");
}

static bool read_items(NodeReader *node, size_t count, Items *items) {
    items->count = 0;
    for (PackedItem item; items->count < count; vector_push(items, item))
        if (!packed_expect(&node->walk, &item)) return false;
    return true;
}

static bool append_entry(NodeReader *node, StreamId id, bool shares_names) {
    size_t bytes = 0;
    node->words.count = 0;
    for (size_t i = 0; i < node->items.count; i++) {
        if (shares_names) vector_push(&node->words, packed_text(&node->names.items[i]));
        vector_push(&node->words, packed_text(&node->items.items[i]));
    }
    VECTOR_EACH (&node->words, word) bytes += word->size;
    if (!node->words.count) return refuse(node, "an entry without fields");
    if (bytes > STREAM_ENTRY_BYTES_MAX) return refuse(node, "an entry that is too large");
    if (id <= node->stream->last_id) return refuse(node, "entries out of order");

    StreamFields fields = {node->words.items, node->words.count / 2};
    if (node->live_count++) stream_append(node->stream, id, fields);
    else stream_append_run(node->stream, id, fields);
    return true;
}

static bool read_entry(NodeReader *node) {
    int64_t flags, ms, seq, item_count;
    size_t field_count = node->names.count;
    if (!packed_expect_int64(&node->walk, &flags) || !packed_expect_int64(&node->walk, &ms) ||
        !packed_expect_int64(&node->walk, &seq))
        return false;
    bool shares_names = flags & FLAG_SHARED_NAMES;
    if (!shares_names && !read_count(node, &field_count)) return false;
    if (!read_items(node, shares_names ? field_count : 2 * field_count, &node->items) ||
        !packed_expect_int64(&node->walk, &item_count))
        return false;
    if ((size_t)item_count != ENTRY_HEAD_ITEMS + !shares_names + node->items.count)
        return refuse(node, "an entry of the wrong size");
    // The distances wrap around.
    StreamId id = stream_id(stream_id_ms(node->base) + (uint64_t)ms,
                            stream_id_seq(node->base) + (uint64_t)seq);
    return (flags & FLAG_DELETED) || append_entry(node, id, shares_names);
}

static bool read_node_head(NodeReader *node, size_t *live_count, size_t *deleted_count) {
    size_t listpack_size = node->walk.rest.size, name_count, name_bytes = 0, zero;
    if (!read_count(node, live_count) || !read_count(node, deleted_count) ||
        !read_count(node, &name_count) || !read_items(node, name_count, &node->names) ||
        !read_count(node, &zero))
        return false;
    VECTOR_EACH (&node->names, name) name_bytes += packed_text(name).size;
    size_t allowed = REPEATED_NAMES_FACTOR * listpack_size + REPEATED_NAMES_FREE_BYTES;
    if (*live_count && name_bytes > allowed / *live_count)
        return refuse(node, "very long field names in too many entries of one node");
    return zero == 0 || refuse(node, "a node with a damaged head");
}

static bool read_node(RdbReader *reader, NodeReader *node) {
    Slice base;
    size_t live_count, deleted_count;
    if (!rdb_read_string(reader, &base)) return false;
    if (base.size != RDB_RAW_ID_SIZE) return rdb_fail(reader, "a stream's node has a damaged ID");
    node->base = stream_id_from_raw(base);
    node->live_count = 0;
    if (!rdb_read_packed(reader, PACKED_LISTPACK, &node->walk) ||
        !read_node_head(node, &live_count, &deleted_count))
        return false;
    for (size_t i = 0; i < live_count + deleted_count && node->live_count <= live_count; i++)
        if (!read_entry(node)) return false;
    if (node->live_count != live_count || packed_next(&node->walk, &(PackedItem){}))
        return refuse(node, "a node with the wrong count");
    return !rdb_failed(reader);
}

bool rdb_read_stream_entries(RdbReader *reader, Stream *stream) {
    uint64_t count;
    if (!rdb_read_count(reader, &count)) return false;
    NodeReader node = {.stream = stream};
    while (count && read_node(reader, &node)) count--;
    vector_free(&node.names);
    vector_free(&node.items);
    vector_free(&node.words);
    return count == 0;
}

static void pack_entry(Listpack *listpack, StreamEntry *entry, StreamId base) {
    size_t start = listpack->count;
    listpack_add_int64(listpack, entry->has_own_names ? 0 : FLAG_SHARED_NAMES);
    listpack_add_int64(listpack, (int64_t)(stream_id_ms(entry->id) - stream_id_ms(base)));
    listpack_add_int64(listpack, (int64_t)(stream_id_seq(entry->id) - stream_id_seq(base)));
    if (entry->has_own_names) listpack_add_int64(listpack, (int64_t)entry->field_count);
    for (size_t i = 0; i < entry->field_count; i++) {
        if (entry->has_own_names) listpack_add(listpack, stream_entry_next_name(entry));
        listpack_add(listpack, stream_entry_next_value(entry, &(Digits){}));
    }
    listpack_add_int64(listpack, (int64_t)(listpack->count - start));
}

static void pack_run(Listpack *listpack, const StreamRun *run) {
    StreamEntry entry = stream_run_names(run);
    listpack_add_int64(listpack, run->count);
    listpack_add_int64(listpack, 0);
    listpack_add_int64(listpack, (int64_t)entry.field_count);
    for (size_t i = 0; i < entry.field_count; i++)
        listpack_add(listpack, stream_entry_next_name(&entry));
    listpack_add_int64(listpack, 0);
    for (size_t i = 0; i < run->count; i++) {
        stream_run_read(run, i, &entry);
        pack_entry(listpack, &entry, run->base);
    }
}

void rdb_write_stream_entries(RdbWriter *writer, const Stream *stream) {
    Listpack listpack = {};
    rdb_write_length(writer, stream->runs.count);
    for (const StreamRun *run = wide_tree_first(&stream->runs); run;
         run = wide_tree_after(&stream->runs, run->base)) {
        rdb_write_length(writer, RDB_RAW_ID_SIZE);
        rdb_write_raw_stream_id(writer, run->base);
        pack_run(&listpack, run);
        rdb_write_listpack(writer, &listpack);
    }
    listpack_free(&listpack);
}
