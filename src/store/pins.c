#include "store/pins.h"

#include "base/check.h"

// One number's place in a PinCounts.
typedef struct Counted {
    PinCounts *counts;
    uint64_t number, hash;
    Spot spot;
    int64_t count; // As in the table; 0 if it is not there.
} Counted;

void pins_init(Pins *pins) { *pins = (Pins){.mutex = PTHREAD_MUTEX_INITIALIZER}; }

void pins_destroy(Pins *pins) {
    ASSERT(!pins_exist(pins) && table_is_empty(&pins->marks.table));
    pthread_mutex_destroy(&pins->mutex);
}

static Slice bytes_of(const uint64_t *number) {
    return (Slice){(const char *)number, sizeof *number};
}

static Counted counted_in(PinCounts *counts, uint64_t number) {
    return (Counted){.counts = counts, .number = number, .hash = keyhash(bytes_of(&number))};
}

static Counted pins_of(Pins *pins, Value value) {
    return counted_in(&pins->values, (uintptr_t)value.root);
}

static Counted marks_of(Pins *pins, Mark mark, uint64_t name) {
    return counted_in(&pins->marks, name + mark);
}

static _Atomic uint32_t *near(const Counted *counted) {
    return &counted->counts->near[counted->hash % COUNT_OF(counted->counts->near)];
}

static void lock_and_find(Pins *pins, Counted *counted) {
    pthread_mutex_lock(&pins->mutex);
    Entry entry;
    if (table_find(&counted->counts->table, bytes_of(&counted->number), counted->hash,
                   &counted->spot, &entry))
        counted->count = entry.value.integer;
}

static void set_and_unlock(Pins *pins, Counted *counted, int64_t count) {
    Table *table = &counted->counts->table;
    Entry entry = {bytes_of(&counted->number), value_integer(count), NEVER, false};
    if (counted->count != 0 && count != 0) {
        table_update(table, &counted->spot, &entry);
    } else if (count != 0) {
        table_insert(table, (TableShape){}, counted->hash, &entry, 0);
        ++*near(counted);
    } else if (counted->count != 0) {
        table_remove(table, &counted->spot);
        --*near(counted);
    }
    pins->count = table_count(&pins->values.table) + table_count(&pins->marks.table);
    pthread_mutex_unlock(&pins->mutex);
}

static void add(Pins *pins, Counted counted) {
    lock_and_find(pins, &counted);
    ASSERT(counted.count >= 0);
    set_and_unlock(pins, &counted, counted.count + 1);
}

// Returns the count before.
static int64_t subtract(Pins *pins, Counted counted) {
    lock_and_find(pins, &counted);
    ASSERT(counted.count != 0);
    set_and_unlock(pins, &counted, counted.count + (counted.count < 0 ? 1 : -1));
    return counted.count;
}

static bool is_in_the_way(Pins *pins, Counted counted) {
    if (*near(&counted) == 0) return false;
    lock_and_find(pins, &counted);
    pins->has_turned_away |= counted.count != 0;
    pthread_mutex_unlock(&pins->mutex);
    return counted.count != 0;
}

static bool may_be_pinned(const Pins *pins, Value value) {
    return pins_exist(pins) && value_is_allocated(value);
}

void pins_add(Pins *pins, Value value) { add(pins, pins_of(pins, value)); }

bool pins_release(Pins *pins, Value value) { return subtract(pins, pins_of(pins, value)) == -1; }

void pins_remove(Pins *pins, Value value) {
    if (pins_release(pins, value)) value_free(value);
}

bool pins_hold(Pins *pins, Value value) {
    return may_be_pinned(pins, value) && is_in_the_way(pins, pins_of(pins, value));
}

static NOINLINE bool adopt(Pins *pins, Value value) {
    Counted counted = pins_of(pins, value);
    if (*near(&counted) == 0) return false;
    lock_and_find(pins, &counted);
    set_and_unlock(pins, &counted, MIN(counted.count, -counted.count));
    return counted.count != 0;
}

bool pins_adopt(Pins *pins, Value value) {
    return may_be_pinned(pins, value) && adopt(pins, value);
}

void pins_mark(Pins *pins, Mark mark, uint64_t name) { add(pins, marks_of(pins, mark, name)); }

bool pins_unmark(Pins *pins, Mark mark, uint64_t name) {
    return subtract(pins, marks_of(pins, mark, name)) == 1;
}

bool pins_is_marked(Pins *pins, Mark mark, uint64_t name) {
    return is_in_the_way(pins, marks_of(pins, mark, name));
}

bool pins_have_turned_away(Pins *pins) {
    pthread_mutex_lock(&pins->mutex);
    bool has_turned_away = pins->has_turned_away;
    pins->has_turned_away = false;
    pthread_mutex_unlock(&pins->mutex);
    return has_turned_away;
}
