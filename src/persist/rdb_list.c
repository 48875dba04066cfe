// Lists in RDB. They are written as Redis 7 writes them: a row of nodes, each a listpack or one
// large item.
#include "persist/listpack.h"
#include "persist/packed.h"
#include "persist/rdb_value.h"
#include "types/list.h"

enum { NODE_PLAIN = 1, NODE_PACKED = 2 };

// Redis keeps the nodes that it loads, so they get the size that it would choose.
constexpr size_t NODE_BYTES = 8192;
constexpr size_t NODE_HEADER_BYTES = 7;
constexpr size_t ITEM_HEADER_BYTES_MAX = 7;

static bool add_item(RdbReader *reader, List *list, Slice item) {
    if (item.size > DEQUE_ITEM_MAX) return rdb_fail(reader, "a list has an item over 2 GB");
    list_push(list, END_BACK, item);
    return true;
}

static bool read_item(RdbReader *reader, List *list) {
    Slice item;
    return rdb_read_string(reader, &item) && add_item(reader, list, item);
}

static bool read_packed_items(RdbReader *reader, PackedFormat format, List *list) {
    PackedWalk walk;
    if (!rdb_read_packed(reader, format, &walk)) return false;
    for (PackedItem item; packed_next(&walk, &item);)
        if (!add_item(reader, list, packed_text(&item))) return false;
    return !rdb_failed(reader);
}

static bool read_node(RdbReader *reader, RdbType type, List *list) {
    if (type == RDB_LIST) return read_item(reader, list);
    if (type != RDB_LIST_QUICKLIST_2) return read_packed_items(reader, PACKED_ZIPLIST, list);
    uint64_t kind;
    if (!rdb_read_length(reader, &kind)) return false;
    if (kind == NODE_PLAIN) return read_item(reader, list);
    if (kind == NODE_PACKED) return read_packed_items(reader, PACKED_LISTPACK, list);
    return rdb_fail(reader, "a list has a node of an unknown kind");
}

static bool read_list(RdbReader *reader, RdbType type, Value *value) {
    List list = {};
    uint64_t nodes = 1;
    bool intact = type == RDB_LIST_ZIPLIST || rdb_read_count(reader, &nodes);
    for (; intact && nodes > 0; nodes--) intact = read_node(reader, type, &list);
    *value = list_value(list);
    return intact;
}

// Whether `item` has to start a new node, given the bytes in the present one, which it updates.
static bool starts_node(size_t *node_bytes, Slice item) {
    size_t size = item.size + (item.size < 64 ? 2 : ITEM_HEADER_BYTES_MAX);
    bool starts = *node_bytes == 0 || *node_bytes + size > NODE_BYTES;
    *node_bytes = (starts ? NODE_HEADER_BYTES : *node_bytes) + size;
    return starts;
}

static FLATTEN size_t count_nodes(const List *list) {
    size_t nodes = 0, node_bytes = 0;
    DequeCursor cursor;
    deque_cursor_open(&cursor, &list->items, END_FRONT, 0);
    for (Slice item; deque_cursor_next(&cursor, &item);) nodes += starts_node(&node_bytes, item);
    deque_cursor_close(&cursor);
    return nodes;
}

static void flush_node(RdbWriter *writer, Listpack *node) {
    if (node->count == 0) return;
    rdb_write_length(writer, NODE_PACKED);
    rdb_write_listpack(writer, node);
}

static void write_list(RdbWriter *writer, Value value) {
    List list = list_of(value);
    rdb_write_type(writer, RDB_LIST_QUICKLIST_2);
    rdb_write_length(writer, count_nodes(&list));

    Listpack node = {};
    size_t node_bytes = 0;
    DequeCursor cursor;
    deque_cursor_open(&cursor, &list.items, END_FRONT, 0);
    for (Slice item; deque_cursor_next(&cursor, &item);) {
        if (starts_node(&node_bytes, item)) flush_node(writer, &node);
        if (node_bytes <= NODE_BYTES) {
            listpack_add(&node, item);
        } else {
            rdb_write_length(writer, NODE_PLAIN);
            rdb_write_string(writer, item);
        }
    }
    deque_cursor_close(&cursor);
    flush_node(writer, &node);
    listpack_free(&node);
}

RDB_READER(RDB_LIST, read_list);
RDB_READER(RDB_LIST_ZIPLIST, read_list);
RDB_READER(RDB_LIST_QUICKLIST, read_list);
RDB_READER(RDB_LIST_QUICKLIST_2, read_list);
RDB_WRITER(TYPE_LIST, write_list);
