// Keyspace notifications: messages about changes to keys, published as notify-keyspace-events asks.
#pragma once
#include "commands/executor.h"

// One bit for each letter of that setting.
typedef enum {
    NOTIFY_GENERIC = 1 << 0,
    NOTIFY_STRING = 1 << 1,
    NOTIFY_LIST = 1 << 2,
    NOTIFY_SET = 1 << 3,
    NOTIFY_HASH = 1 << 4,
    NOTIFY_ZSET = 1 << 5,
    NOTIFY_EXPIRED = 1 << 6,
    NOTIFY_EVICTED = 1 << 7,
    NOTIFY_STREAM = 1 << 8,
    NOTIFY_MODULE = 1 << 9, // Bloom filters and JSON.
    NOTIFY_ARRAY = 1 << 10,
    NOTIFY_ALL = (1 << 11) - 1, // "A" stands for those above.
    NOTIFY_NEW = 1 << 11,
    NOTIFY_OVERWRITTEN = 1 << 12,
    NOTIFY_TYPE_CHANGED = 1 << 13,
    NOTIFY_KEYSPACE = 1 << 14,
    NOTIFY_KEYEVENT = 1 << 15,
    NOTIFY_KEY_MISS = 1 << 16,
    NOTIFY_SUBKEYSPACE = 1 << 17,
    NOTIFY_SUBKEYEVENT = 1 << 18,
    NOTIFY_SUBKEYSPACE_ITEM = 1 << 19,
    NOTIFY_SUBKEYSPACE_EVENT = 1 << 20,
} NotifyClass;

bool notify_is_on();
void notify_key_event(Executor *executor, NotifyClass class, const char *event, uint32_t db,
                      Slice key);

// Adds a field to those that the executor's next NOTIFY_HASH event names on the subkey channels.
// That event must follow within the same command.
void notify_note_subkey(Executor *executor, Slice subkey);
