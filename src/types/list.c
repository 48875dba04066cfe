#include "types/list.h"

#include <limits.h>

#include "base/setting.h"
#include "types/undo.h"

SETTING(compress_depth, .name = "list-compress-depth", .kind = SETTING_INTEGER, .initial = "0",
        .min = 0, .max = INT_MAX,
        .summary = "How many 4 KB chunks at each end of a list stay uncompressed; 0 means all.");

SETTING(max_listpack_size, .name = "list-max-listpack-size", .alias = "list-max-ziplist-size",
        .kind = SETTING_INTEGER, .initial = "-2", .min = INT_MIN, .max = INT_MAX,
        .summary = "Accepted for compatibility; the size of a list's chunks needs no tuning.");

static size_t depth() { return (size_t)setting_number(&compress_depth); }

// A step's number is an end or an index, and its text the item that was there.

static void undo_push(Value *value, const UndoStep *step) {
    list_drop((List *)&value->root, (End)step->numbers[0], 1);
}

static void undo_drop(Value *value, const UndoStep *step) {
    list_push((List *)&value->root, (End)step->numbers[0], step->texts[0]);
}

static void undo_replace(Value *value, const UndoStep *step) {
    list_replace((List *)&value->root, (size_t)step->numbers[0], step->texts[0]);
}

static NOINLINE void record_push(List *list, End end) {
    undo_record(undo_of(list), (UndoStep){.apply = undo_push, .numbers = {end}});
}

// Records `step` once for each of `count` items, from the one after `skip` on.
static NOINLINE void record_items(List *list, End end, size_t skip, size_t count, UndoStep step) {
    Undo *undo = undo_for_removing(undo_of(list), count);
    if (!undo) return;
    DequeCursor cursor;
    deque_cursor_open(&cursor, &list->items, end, skip);
    for (; count > 0 && deque_cursor_next(&cursor, &step.texts[0]); count--)
        undo_record(undo, step);
    deque_cursor_close(&cursor);
}

void list_push(List *list, End end, Slice item) {
    if (undo_is_on()) record_push(list, end);
    deque_push(&list->items, end, item, depth());
}

void list_drop(List *list, End end, size_t count) {
    if (undo_is_on())
        record_items(list, end, 0, count, (UndoStep){.apply = undo_drop, .numbers = {end}});
    deque_drop(&list->items, end, count, depth());
}

void list_insert(List *list, size_t index, Slice item) {
    undo_copy(undo_of(list));
    deque_insert(&list->items, index, item, depth());
}

void list_replace(List *list, size_t index, Slice item) {
    if (undo_is_on())
        record_items(list, END_FRONT, index, 1,
                     (UndoStep){.apply = undo_replace, .numbers = {(int64_t)index}});
    deque_replace(&list->items, index, item, depth());
}

size_t list_remove(List *list, End end, Slice item, size_t limit) {
    undo_copy(undo_of(list));
    return deque_remove(&list->items, end, item, limit, depth());
}

// ---- The descriptor

static void free_value(Value value) { deque_free(&(Deque){value.root}); }

static Value copy_value(Value value) {
    return list_value((List){deque_copy(&(Deque){value.root})});
}

static size_t count_value(Value value) { return deque_count(&(Deque){value.root}); }
static size_t measure_value(Value value, size_t samples) {
    return deque_memory(&(Deque){value.root}, samples);
}

static const char *name_encoding(Value value) {
    return deque_chunk_count(&(Deque){value.root}) > 1 ? "quicklist" : "listpack";
}

const ValueType list_type = {
    .name = "list",
    .records_undo = true,
    .free = free_value,
    .copy = copy_value,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
};
