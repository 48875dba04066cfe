// A whole value's arrival at a key, by RENAME, MOVE, COPY or RESTORE. Redis announces that in its
// own way: the key is new even if it existed, and what it displaced follows the command's events.
#pragma once
#include "commands/key.h"

typedef struct Arrival {
    const Key *key;
    bool overwritten, type_changed;
} Arrival;

// Stores the value, which the store then owns, and includes key_changed.
[[nodiscard]] Arrival key_receive(Call *call, Key *key, Value value, int64_t deadline_ms,
                                  bool is_relative);

void arrival_notify(Call *call, Arrival arrival, const char *event);
