#include "commands/tracking.h"

#include "commands/acl_user.h"
#include "commands/info.h"
#include "commands/rollback.h"
#include "containers/int_set.h"
#include "containers/name_map.h"
#include "store/interest.h"
#include "store/reaper.h"

constexpr int EVICTION_REACH = 64; // How many partitions a read visits for keys to stop tracking.
// When the limit is lowered, while everyone waits. Reads do the rest.
constexpr int EVICTED_AT_ONCE_MAX = 10000;
constexpr int PRUNE_MIN = 16; // Fewer readers of a key are not searched for those that have gone.

// Both `prefixes` and the partitions' `readers` map a name to an IntSet of session ids.
struct Tracking {
    Table sessions; // From the bytes of an id: those that track, or have been redirected to.
    Table prefixes;
    IntSet prefix_sizes; // Of every prefix, and perhaps of some that have gone.
    int64_t trackers, max_keys;
    _Atomic int64_t keys, readings; // Over all partitions.
};

Tracking *tracking_new() { return mem_zalloc(sizeof(Tracking)); }

void tracking_free(Tracking *tracking) { mem_free(tracking); }

static void free_ids(Value ids) { int_set_free(&(IntSet){ids.root}); }

typedef VECTOR(Table) Tables;

static void dispose_readers(void *garbage) {
    Tables *tables = garbage;
    VECTOR_EACH (tables, table) table_free(table, free_ids);
    vector_free(tables);
    mem_free(tables);
}

static void drop_all_readers(Engine *engine) {
    Tracking *tracking = engine->tracking;
    if (tracking->keys == 0) return;
    Tables *tables = mem_zalloc(sizeof *tables);
    for (uint32_t i = 0; i < engine->store->partition_count; i++) {
        Partition *partition = &engine->store->partitions[i];
        if (!partition->interests) continue;
        vector_push(tables, partition->interests->readers);
        partition->interests->readers = (Table){};
        interests_tidy(partition);
    }
    tracking->keys = tracking->readings = 0;
    reaper_add(engine->reaper, dispose_readers, tables);
}

static Slice id_bytes(const uint64_t *id) { return (Slice){(const char *)id, sizeof *id}; }

static Session *find_session(const Tracking *tracking, uint64_t id) {
    return name_map_get(&tracking->sessions, id_bytes(&id));
}

static void make_known(Tracking *tracking, Session *session) {
    name_map_put(&tracking->sessions, id_bytes(&session->id), session);
    session->is_known_to_tracking = true;
}

void tracking_forget(Engine *engine, Session *session) {
    name_map_remove(&engine->tracking->sessions, id_bytes(&session->id));
}

static void put_ids(Table *map, Slice name, IntSet ids) {
    if (int_set_is_empty(&ids)) name_map_remove(map, name);
    else name_map_put(map, name, ids.root);
}

static void add_prefixes(Engine *engine, Session *session, const Slices *prefixes) {
    Tracking *tracking = engine->tracking;
    Slices *own = &session->tracker->prefixes;
    if (table_is_empty(&tracking->prefixes)) interests_set_in_all(engine->store, true);
    VECTOR_EACH (prefixes, prefix) {
        vector_push(own, (Slice){mem_copy_text(*prefix), prefix->size});
        IntSet ids = {name_map_get(&tracking->prefixes, *prefix)};
        int_set_add(&ids, (int64_t)session->id);
        put_ids(&tracking->prefixes, *prefix, ids);
        int_set_add(&tracking->prefix_sizes, (int64_t)prefix->size);
    }
}

static void remove_prefixes(Engine *engine, Session *session) {
    Tracking *tracking = engine->tracking;
    VECTOR_EACH (&session->tracker->prefixes, prefix) {
        IntSet ids = {name_map_get(&tracking->prefixes, *prefix)};
        int_set_remove(&ids, (int64_t)session->id);
        put_ids(&tracking->prefixes, *prefix, ids);
        mem_free((char *)prefix->data);
    }
    vector_free(&session->tracker->prefixes);
    if (!table_is_empty(&tracking->prefixes)) return;
    int_set_free(&tracking->prefix_sizes);
    interests_set_in_all(engine->store, false);
}

void tracking_start(Engine *engine, Session *session, unsigned modes, Session *redirect,
                    const Slices *prefixes) {
    if (!session->tracker) {
        session->tracker = mem_zalloc(sizeof(Tracker));
        engine->tracking->trackers++;
    }
    Tracker *tracker = session->tracker;
    user_release(tracker->user);
    tracker->user = user_retain(session->user);
    tracker->modes = modes;
    tracker->redirect_id = redirect ? redirect->id : 0;
    tracker->redirect_is_broken = false;
    make_known(engine->tracking, session);
    if (redirect) make_known(engine->tracking, redirect);
    if (prefixes->count > 0) add_prefixes(engine, session, prefixes);
}

void tracking_stop(Engine *engine, Session *session) {
    if (!session->tracker) return;
    if (session->tracker->prefixes.count > 0) remove_prefixes(engine, session);
    user_release(session->tracker->user);
    mem_free(session->tracker);
    session->tracker = nullptr;
    if (--engine->tracking->trackers == 0) drop_all_readers(engine);
}

// Without names it is about all keys. A RESP2 client can only be told as a subscriber.
static void write_invalidation(RespWriter out, const Slice *names, size_t count) {
    resp_push(out, out.resp3 ? 2 : 3);
    if (!out.resp3) resp_bulk(out, SLICE("message"));
    resp_bulk(out, out.resp3 ? SLICE("invalidate") : SLICE("__redis__:invalidate"));
    if (count > 0) resp_array(out, count);
    else resp_null(out);
    for (size_t i = 0; i < count; i++) resp_bulk(out, names[i]);
}

static void invalidate(const Tracking *tracking, Session *session, const Slice *names,
                       size_t count) {
    Tracker *tracker = session->tracker;
    Session *target = tracker->redirect_id ? find_session(tracking, tracker->redirect_id) : session;
    Buffer message = {};
    if (!target) {
        tracker->redirect_is_broken = true;
        if (!session->resp3) return;
        target = session;
        RespWriter out = {&message, true};
        resp_push(out, 2);
        resp_bulk(out, SLICE("tracking-redir-broken"));
        resp_int(out, (int64_t)tracker->redirect_id);
    } else if (target->resp3 || (tracker->redirect_id && target->subscriptions)) {
        write_invalidation((RespWriter){&message, target->resp3}, names, count);
    }
    if (target == session && tracker->is_held)
        buffer_append(&tracker->held, buffer_slice(&message));
    else if (message.size > 0) inbox_post(&target->inbox, buffer_slice(&message), false);
    buffer_free(&message);
}

void tracking_hold(Session *session) {
    if (session->tracker) session->tracker->is_held = true;
}

void tracking_release(Session *session) {
    Tracker *tracker = session->tracker;
    if (!tracker) return;
    if (tracker->held.size > 0) inbox_post(&session->inbox, buffer_slice(&tracker->held), false);
    buffer_free(&tracker->held);
    tracker->is_held = false;
}

// Null if the session has gone, or no longer tracks what it reads.
static Session *find_reader(const Tracking *tracking, int64_t id) {
    Session *session = find_session(tracking, (uint64_t)id);
    if (!session || !session->tracker) return nullptr;
    return session->tracker->modes & TRACK_BROADCAST ? nullptr : session;
}

static bool may_read(const User *user, Slice name) {
    VECTOR_EACH (&user->rules.selectors, selector) {
        if (selector_reads_key(selector, name)) return true;
    }
    return false;
}

static bool ignores(const Session *session, const void *author) {
    return session == author && session->tracker->modes & TRACK_NO_LOOP;
}

// They hear no more of the key until they read it again. The name may be the table's own.
static void invalidate_readers(Tracking *tracking, Partition *partition, Slice name,
                               const Session *author) {
    IntSet ids = {name_map_get(&partition->interests->readers, name)};
    if (int_set_is_empty(&ids)) return;
    IntSetWalk walk;
    int_set_walk(&walk, &ids, 0);
    for (int64_t id; int_set_next(&walk, &id);) {
        Session *session = find_reader(tracking, id);
        if (session && !ignores(session, author)) invalidate(tracking, session, &name, 1);
    }
    tracking->keys--;
    tracking->readings -= (int64_t)int_set_count(&ids);
    int_set_free(&ids);
    name_map_remove(&partition->interests->readers, name);
    interests_tidy(partition);
}

// The executor's `broadcasts` map a prefix to a Table, from each changed name to its only author.
// The executor itself stands in for no author, and for several.
static void gather(Executor *executor, Slice prefix, Slice name, const Session *author) {
    Table *changes = name_map_get(&executor->broadcasts, prefix);
    if (!changes) name_map_put(&executor->broadcasts, prefix, changes = mem_zalloc(sizeof(Table)));
    const void *earlier = name_map_get(changes, name);
    bool is_alone = author && (!earlier || earlier == author);
    name_map_put(changes, name, is_alone ? (void *)author : executor);
}

void tracking_signal(Executor *executor, const Key *key, const Session *author) {
    Tracking *tracking = executor->engine->tracking;
    if (tracking->trackers == 0) return;
    invalidate_readers(tracking, interests_partition(executor->access, key->hash), key->name,
                       author);
    if (table_is_empty(&tracking->prefixes)) return;
    IntSetWalk sizes;
    int_set_walk(&sizes, &tracking->prefix_sizes, 0);
    for (int64_t size; int_set_next(&sizes, &size) && (size_t)size <= key->name.size;) {
        Slice prefix = slice_prefix(key->name, (size_t)size);
        if (name_map_get(&tracking->prefixes, prefix)) gather(executor, prefix, key->name, author);
    }
}

// A reader has been allowed its keys. A listener may not even be allowed to know their names.
static void tell_listener(const Tracking *tracking, Session *session, const Table *changes) {
    Slices names = {};
    Entry change;
    for (TableWalk walk = table_walk(changes); table_next(&walk, &change);)
        if (!ignores(session, change.value.root) && may_read(session->tracker->user, change.key))
            vector_push(&names, change.key);
    if (names.count > 0) invalidate(tracking, session, names.items, names.count);
    vector_free(&names);
}

static void free_changes(Value changes) {
    table_free(changes.root, nullptr);
    mem_free(changes.root);
}

void tracking_broadcast(Executor *executor) {
    const Tracking *tracking = executor->engine->tracking;
    Entry prefix;
    for (TableWalk walk = table_walk(&executor->broadcasts); table_next(&walk, &prefix);) {
        IntSet ids = {name_map_get(&tracking->prefixes, prefix.key)};
        IntSetWalk listeners;
        int_set_walk(&listeners, &ids, 0);
        for (int64_t id; int_set_next(&listeners, &id);)
            tell_listener(tracking, find_session(tracking, (uint64_t)id), prefix.value.root);
    }
    table_free(&executor->broadcasts, free_changes);
}

void tracking_flush(Engine *engine) {
    Entry entry;
    for (TableWalk walk = table_walk(&engine->tracking->sessions); table_next(&walk, &entry);) {
        Session *session = entry.value.root;
        if (session->tracker) invalidate(engine->tracking, session, nullptr, 0);
    }
    drop_all_readers(engine);
}

// A key that never changes would otherwise remember every connection that ever read it.
static void prune_readers(Tracking *tracking, IntSet *ids) {
    IntSet live = {};
    IntSetWalk walk;
    int_set_walk(&walk, ids, 0);
    for (int64_t id; int_set_next(&walk, &id);)
        if (find_reader(tracking, id)) int_set_add(&live, id);
    tracking->readings -= (int64_t)(int_set_count(ids) - int_set_count(&live));
    int_set_free(ids);
    *ids = live;
}

static bool is_over_limit(const Tracking *tracking) {
    return tracking->max_keys > 0 && tracking->keys > tracking->max_keys;
}

static bool has_readers(const Partition *partition) {
    return partition->interests && !table_is_empty(&partition->interests->readers);
}

static void evict_from(Tracking *tracking, Partition *partition, Rng *rng) {
    if (!has_readers(partition)) return;
    Entry victim;
    table_random(&partition->interests->readers, rng, &(Spot){}, &victim);
    invalidate_readers(tracking, partition, victim.key, nullptr);
}

// The caller holds locks, so it can only try for others. Its own partition has the key that has
// just been added, so there at least it finds one.
static void make_room(Executor *executor, Partition *own) {
    Tracking *tracking = executor->engine->tracking;
    Store *store = executor->engine->store;
    for (size_t i = 0; i < EVICTION_REACH && is_over_limit(tracking); i++) {
        uint32_t other = (uint32_t)rng_below(&executor->rng, store->partition_count);
        if (access_try_lock(executor->access, other))
            evict_from(tracking, &store->partitions[other], &executor->rng);
    }
    if (is_over_limit(tracking)) evict_from(tracking, own, &executor->rng);
}

void tracking_set_limit(Engine *engine, int64_t max_keys) {
    Tracking *tracking = engine->tracking;
    tracking->max_keys = max_keys;
    Partition *partition = engine->store->partitions;
    for (int i = 0; i < EVICTED_AT_ONCE_MAX && is_over_limit(tracking); i++) {
        while (!has_readers(partition)) partition++;
        evict_from(tracking, partition, &(Rng){(uint64_t)i});
    }
}

static void add_reader(Executor *executor, const Session *session, Slice name) {
    Tracking *tracking = executor->engine->tracking;
    Partition *partition = interests_partition(executor->access, keyhash(name));
    Table *readers = &interests_make(partition)->readers;
    IntSet ids = {name_map_get(readers, name)};
    bool is_new_key = int_set_is_empty(&ids);
    if (!int_set_add(&ids, (int64_t)session->id)) return;
    tracking->readings++;
    if ((int64_t)int_set_count(&ids) > PRUNE_MIN + 2 * tracking->trackers)
        prune_readers(tracking, &ids);
    put_ids(readers, name, ids);
    if (!is_new_key) return;
    tracking->keys++;
    make_room(executor, partition);
}

static void add_deferred_reader(Executor *executor, const Deferred *deferred) {
    add_reader(executor, deferred->pointer, deferred->texts[0]);
}

// An atomic transaction signals its writes when it commits, which would end this later reading too.
static void note_reading(const Call *call, Slice name) {
    add_reader(call->executor, call->session, name);
    if (!call->executor->rollback) return;
    rollback_defer(call->executor->rollback,
                   (Deferred){add_deferred_reader, call->session, .texts = {name}});
}

static bool caches_reply(const Call *call) {
    const Tracker *tracker = call->session->tracker;
    // A script's keys are those of the commands that it calls.
    if (!(call->flags & CMD_READONLY) || call->command->acl & ACL_SCRIPTING) return false;
    if (tracker->modes & TRACK_BROADCAST) return false;
    if (tracker->modes & TRACK_OPT_IN) return tracker->next_is_opted;
    return !(tracker->modes & TRACK_OPT_OUT && tracker->next_is_opted);
}

// CLIENT CACHING covers a whole transaction or script, and outlasts other CLIENT commands.
static void end_exception(const Call *call) {
    const char *parent = call->command ? call->command->parent : nullptr;
    bool goes_on = call->nested || call->session->flags & SESSION_IN_MULTI ||
                   (parent && strcmp(parent, "client") == 0);
    if (!goes_on) call->session->tracker->next_is_opted = false;
}

void tracking_note_call(const Call *call) {
    if (caches_reply(call)) {
        KeyRefs keys = {};
        command_find_keys(call->command, call->args, call->arg_count, &keys);
        VECTOR_EACH (&keys, key) note_reading(call, call->args[key->index]);
        vector_free(&keys);
    }
    end_exception(call);
}

void tracking_end_call(const Call *call) {
    if (call->session->tracker) end_exception(call);
}

INFO_FIELDS(trackers, INFO_CLIENTS) {
    info_int(out, "tracking_clients", executor->engine->tracking->trackers);
}

INFO_FIELDS(tracking, INFO_STATS) {
    const Tracking *tracking = executor->engine->tracking;
    info_int(out, "tracking_total_keys", tracking->keys);
    info_int(out, "tracking_total_items", tracking->readings);
    info_int(out, "tracking_total_prefixes", (int64_t)table_count(&tracking->prefixes));
}
