#include "store/pins.h"

#include "base/check.h"

typedef struct Pinned {
    Slice address;
    uint64_t hash;
    Spot spot;
    int64_t count; // As in the table; 0 if it is not there.
} Pinned;

void pins_init(Pins *pins) {
    *pins = (Pins){.mutex = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER};
}

void pins_destroy(Pins *pins) {
    ASSERT(!pins_exist(pins));
    pthread_cond_destroy(&pins->released);
    pthread_mutex_destroy(&pins->mutex);
}

static Pinned find(const Pins *pins, const Value *value) {
    Pinned pinned = {.address = {(const char *)&value->root, sizeof value->root}};
    pinned.hash = keyhash(pinned.address);
    Entry entry;
    if (table_find(&pins->values, pinned.address, pinned.hash, &pinned.spot, &entry))
        pinned.count = entry.value.integer;
    return pinned;
}

static void set_count(Pins *pins, Pinned *pinned, int64_t count) {
    Entry entry = {pinned->address, value_integer(count), NEVER, false};
    if (pinned->count == 0) table_insert(&pins->values, (TableShape){}, pinned->hash, &entry, 0);
    else if (count == 0) table_remove(&pins->values, &pinned->spot);
    else table_update(&pins->values, &pinned->spot, &entry);
    pins->count = table_count(&pins->values);
}

static bool may_be_pinned(const Pins *pins, Value value) {
    return pins_exist(pins) && (value.form == VALUE_HEAP || value.form == VALUE_OBJECT);
}

void pins_add(Pins *pins, Value value) {
    pthread_mutex_lock(&pins->mutex);
    Pinned pinned = find(pins, &value);
    ASSERT(pinned.count >= 0);
    set_count(pins, &pinned, pinned.count + 1);
    pthread_mutex_unlock(&pins->mutex);
}

void pins_remove(Pins *pins, Value value) {
    pthread_mutex_lock(&pins->mutex);
    Pinned pinned = find(pins, &value);
    ASSERT(pinned.count != 0);
    set_count(pins, &pinned, pinned.count + (pinned.count < 0 ? 1 : -1));
    pthread_cond_broadcast(&pins->released);
    pthread_mutex_unlock(&pins->mutex);
    if (pinned.count == -1) value_free(value);
}

bool pins_hold(Pins *pins, Value value) {
    if (!may_be_pinned(pins, value)) return false;
    pthread_mutex_lock(&pins->mutex);
    bool is_held = find(pins, &value).count != 0;
    pthread_mutex_unlock(&pins->mutex);
    return is_held;
}

NOINLINE void pins_await(Pins *pins, Value value) {
    if (!may_be_pinned(pins, value)) return;
    pthread_mutex_lock(&pins->mutex);
    while (find(pins, &value).count != 0) pthread_cond_wait(&pins->released, &pins->mutex);
    pthread_mutex_unlock(&pins->mutex);
}

bool pins_adopt(Pins *pins, Value value) {
    if (!may_be_pinned(pins, value)) return false;
    pthread_mutex_lock(&pins->mutex);
    Pinned pinned = find(pins, &value);
    if (pinned.count > 0) set_count(pins, &pinned, -pinned.count);
    pthread_mutex_unlock(&pins->mutex);
    return pinned.count != 0;
}
