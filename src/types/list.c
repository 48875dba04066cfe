#include "types/list.h"

#include <limits.h>

#include "base/setting.h"

SETTING(compress_depth, .name = "list-compress-depth", .kind = SETTING_INTEGER, .initial = "0",
        .min = 0, .max = INT_MAX,
        .summary = "How many 4 KB chunks at each end of a list stay uncompressed; 0 means all.");

SETTING(max_listpack_size, .name = "list-max-listpack-size", .alias = "list-max-ziplist-size",
        .kind = SETTING_INTEGER, .initial = "-2", .min = INT_MIN, .max = INT_MAX,
        .summary = "Accepted for compatibility; the size of a list's chunks needs no tuning.");

static size_t depth() { return (size_t)setting_number(&compress_depth); }

void list_push(List *list, End end, Slice item) { deque_push(&list->items, end, item, depth()); }

void list_drop(List *list, End end, size_t count) { deque_drop(&list->items, end, count, depth()); }

void list_insert(List *list, size_t index, Slice item) {
    deque_insert(&list->items, index, item, depth());
}

void list_replace(List *list, size_t index, Slice item) {
    deque_replace(&list->items, index, item, depth());
}

size_t list_remove(List *list, End end, Slice item, size_t limit) {
    return deque_remove(&list->items, end, item, limit, depth());
}

static void free_value(Value value) { deque_free(&(Deque){value.root}); }

static Value copy_value(Value value) {
    return list_value((List){deque_copy(&(Deque){value.root})});
}

static size_t count_value(Value value) { return deque_count(&(Deque){value.root}); }
static size_t measure_value(Value value) { return deque_memory(&(Deque){value.root}); }

static const char *name_encoding(Value value) {
    return deque_chunk_count(&(Deque){value.root}) > 1 ? "quicklist" : "listpack";
}

const ValueType list_type = {
    .name = "list",
    .free = free_value,
    .copy = copy_value,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
};
