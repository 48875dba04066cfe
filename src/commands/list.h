// What the files of list commands share. A helper that returns false has already sent the error.
#pragma once
#include "commands/handler.h"
#include "types/list.h"

// `*list` is null if the key is missing.
[[nodiscard]] static inline bool key_list(Call *call, Key *key, List **list) {
    return key_object(call, key, TYPE_LIST, (void **)list);
}

[[nodiscard]] static inline bool key_list_or_create(Call *call, Key *key, List **list) {
    return key_object_or_create(call, key, TYPE_LIST, (void **)list);
}

// Replies `count` items, with no header, from after the `skip` that are nearest to `end`.
Replied reply_list_items(Call *call, const List *list, End end, size_t skip, size_t count);
