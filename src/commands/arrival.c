#include "commands/arrival.h"

Arrival key_receive(Call *call, Key *key, Value value, int64_t deadline_ms, bool is_relative) {
    Arrival arrival = {.key = key, .overwritten = key_exists(key)};
    if (arrival.overwritten) {
        arrival.type_changed = value_type(key->value)->name != value_type(value)->name;
        key_delete(call, key);
    }
    key_update(call, key, value);
    key_set_deadline(key, deadline_ms, is_relative);
    key_changed(call, key, NOTIFY_GENERIC, nullptr);
    return arrival;
}

void arrival_notify(Call *call, Arrival arrival, const char *event) {
    key_notify(call, arrival.key, NOTIFY_GENERIC, event);
    if (arrival.overwritten) key_notify(call, arrival.key, NOTIFY_OVERWRITTEN, "overwritten");
    if (arrival.type_changed) key_notify(call, arrival.key, NOTIFY_TYPE_CHANGED, "type_changed");
}
