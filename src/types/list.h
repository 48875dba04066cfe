// The list type: a Deque that is compressed as `list-compress-depth` says. It is read through
// `items`, and changed by the functions here, which are the Deque's of the same names.
//
// Threads: No locking inside. The caller holds the lock of the key that owns it.
#pragma once
#include "containers/deque.h"
#include "types/type.h"

typedef struct List {
    Deque items;
} List;

extern const ValueType list_type;

static inline List list_of(Value value) { return (List){{value.root}}; }
static inline Value list_value(List list) { return value_object(TYPE_LIST, list.items.root); }
static inline size_t list_count(const List *list) { return deque_count(&list->items); }

void list_push(List *list, End end, Slice item);
void list_drop(List *list, End end, size_t count);
void list_insert(List *list, size_t index, Slice item);
void list_replace(List *list, size_t index, Slice item);
size_t list_remove(List *list, End end, Slice item, size_t limit);
