#include "store/view.h"

#include "store/reaper.h"

View view_open(Store *store, uint32_t db, bool reserves) {
    return (View){.store = store,
                  .db = db,
                  .database = database_share(store_database(store, db)),
                  .reserves = reserves};
}

static bool find(const View *view, const Key *key, Entry *entry) {
    return table_find(&view->keys, key->name, key->hash, &(Spot){}, entry);
}

void view_add(View *view, const Key *key) {
    Pins *pins = &view->store->pins;
    uint64_t name = pins_name(view->db, key->hash);
    vector_push(&view->names, name);
    pins_mark(pins, MARK_READ, name);
    if (view->reserves) pins_mark(pins, MARK_RESERVED, name);
    if (!key_exists(key) || find(view, key, &(Entry){})) return;
    if (value_is_allocated(key->value)) pins_add(pins, key->value);
    table_insert(&view->keys, (TableShape){}, key->hash,
                 &(Entry){key->name, key->value, key->deadline_ms, key->is_relative}, 0);
}

// A pinned value is never changed in place, nor can another be given its address.
bool view_agrees(const View *view, const Key *key) {
    Entry seen;
    if (!find(view, key, &seen)) return !key_exists(key);
    if (seen.value.form != key->value.form || seen.deadline_ms != key->deadline_ms) return false;
    if (value_is_allocated(seen.value)) return seen.value.root == key->value.root;
    return slice_equal(value_bytes(seen.value, &(Digits){}), value_bytes(key->value, &(Digits){}));
}

static void dispose_database(void *database) { database_free(database); }

// If the database has been flushed meanwhile, the last to share it is left with freeing it.
static void let_go(Store *store, Database *database) {
    if (!database_unshare(database)) reaper_add(store->reaper, dispose_database, database);
}

void view_close(View *view) {
    Store *store = view->store;
    if (!store) return;
    Entry entry;
    for (TableWalk walk = table_walk(&view->keys); table_next(&walk, &entry);)
        if (value_is_allocated(entry.value) && pins_release(&store->pins, entry.value))
            reaper_free_value(store->reaper, entry.value);
    VECTOR_EACH (&view->names, name) {
        pins_unmark(&store->pins, MARK_READ, *name);
        if (view->reserves) pins_unmark(&store->pins, MARK_RESERVED, *name);
    }
    table_free(&view->keys, nullptr);
    vector_free(&view->names);
    let_go(store, view->database);
    view->store = nullptr;
}

Store *view_store_new(const View *view) {
    Store *store = store_new(1, view->store->database_count, (StoreHooks){});
    Entry entry;
    for (TableWalk walk = table_walk(&view->keys); table_next(&walk, &entry);) {
        uint64_t hash = keyhash(entry.key);
        table_insert(store_table(store, view->db, hash), (TableShape){}, hash, &entry, 0);
    }
    return store;
}

void view_store_free(const View *view, Store *store) {
    Entry entry;
    for (TableWalk walk = table_walk(&view->keys); table_next(&walk, &entry);)
        table_free(store_table(store, view->db, keyhash(entry.key)), nullptr);
    store_free(store);
}
