#include "containers/name_map.h"

void *name_map_get(const Table *map, Slice name) {
    Spot spot;
    Entry entry;
    if (table_is_empty(map) || !table_find(map, name, keyhash(name), &spot, &entry)) return nullptr;
    return entry.value.root;
}

void name_map_put(Table *map, Slice name, void *pointer) {
    uint64_t hash = keyhash(name);
    Entry old, entry = {.key = name, .value = value_object(0, pointer), .deadline_ms = NEVER};
    Spot spot;
    if (table_find(map, name, hash, &spot, &old)) table_update(map, &spot, &entry);
    else table_insert(map, (TableShape){}, hash, &entry, 0);
}

void *name_map_remove(Table *map, Slice name) {
    Spot spot;
    Entry entry;
    if (!table_find(map, name, keyhash(name), &spot, &entry)) return nullptr;
    table_remove(map, &spot);
    return entry.value.root;
}
