#include "commands/lease.h"

#include "base/setting.h"
#include "commands/alarms.h"
#include "commands/blocking.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "store/interest.h"

SETTING(max_memory, .name = "lease-max-memory", .kind = SETTING_BYTES, .initial = "64mb",
        .max = INT64_MAX, .summary = "How much memory leases may take; GETLEASE grants no more.");

// Besides its name, a lease takes about this much: itself, its queue, a table entry and an alarm.
constexpr int LEASE_BYTES = 160;
constexpr int FREED_AT_ONCE = 512;

typedef struct Terms {
    int64_t token;    // 0 for no lease.
    int64_t until_ms; // On the steady clock.
} Terms;

typedef struct Lease {
    Interest interest;
    Terms terms;
} Lease;

struct Leases {
    Alarms *lapses; // One for each lease.
    _Atomic int64_t count, bytes;
};

typedef struct Change {
    uint32_t db;
    Slice name; // Owned.
    Terms before;
} Change;

typedef struct LeaseTrial {
    VECTOR(Change) changes;
} LeaseTrial;

// A trial that has changed nothing yet, so that most transactions allocate none.
static LeaseTrial empty_trial;

Leases *leases_new() {
    Leases *leases = mem_zalloc(sizeof *leases);
    leases->lapses = alarms_new();
    return leases;
}

static int64_t bytes_for(Slice name) { return LEASE_BYTES + 2 * (int64_t)name.size; }

static Lease *lease_at(Link *link) { return CONTAINER_OF(link, Lease, interest.link); }

static Lease *find(const Access *access, uint32_t db, Slice name, uint64_t hash) {
    InterestQueue *queue = interest_queue(access, INTEREST_LEASE, name, hash);
    if (!queue) return nullptr;
    for (Link *link = queue->members.next; link != &queue->members; link = link->next)
        if (lease_at(link)->interest.db == db) return lease_at(link);
    return nullptr;
}

static void note_change(Executor *executor, uint32_t db, Slice name, Terms before) {
    if (!executor->lease_trial) return;
    if (executor->lease_trial == &empty_trial)
        executor->lease_trial = mem_zalloc(sizeof(LeaseTrial));
    vector_push(&executor->lease_trial->changes,
                (Change){db, {mem_copy_text(name), name.size}, before});
}

static void add(Executor *executor, uint32_t db, Slice name, Terms terms) {
    Leases *leases = executor->engine->leases;
    note_change(executor, db, name, (Terms){});
    Lease *lease = mem_alloc(sizeof *lease);
    lease->terms = terms;
    interest_add(executor->access, &lease->interest, INTEREST_LEASE, db, name);
    alarms_set(leases->lapses, lease, terms.until_ms);
    leases->count++;
    leases->bytes += bytes_for(name);
}

static void drop(Executor *executor, Lease *lease) {
    Leases *leases = executor->engine->leases;
    Slice name = lease->interest.queue->name;
    note_change(executor, lease->interest.db, name, lease->terms);
    leases->count--;
    leases->bytes -= bytes_for(name);
    alarms_cancel(leases->lapses, lease, lease->terms.until_ms);
    interest_remove(executor->access, &lease->interest);
    mem_free(lease);
}

static void revoke(Executor *executor, Lease *lease) {
    const InterestQueue *queue = lease->interest.queue;
    Key key = {.name = queue->name, .hash = queue->hash, .db = lease->interest.db};
    blocking_signal(executor, &key);
    drop(executor, lease);
}

void leases_free(Leases *leases, Executor *executor) {
    access_enter_exclusive(executor->access);
    for (Lease *lease; (lease = alarms_take_due(leases->lapses, NEVER - 1));) drop(executor, lease);
    access_leave(executor->access);
    alarms_free(leases->lapses);
    mem_free(leases);
}

static int64_t left_ms(const Call *call, const Lease *lease) {
    return lease ? MAX(lease->terms.until_ms - clock_steady_of(call->now_ms), 0) : 0;
}

int64_t lease_left_ms(const Call *call, const Key *key) {
    return left_ms(call, find(call->executor->access, key->db, key->name, key->hash));
}

// Tokens are drawn rather than counted, so that none from before a restart or a failover is good.
int64_t lease_grant(Call *call, const Key *key, int64_t duration_ms) {
    Executor *executor = call->executor;
    Lease *lapsed = find(executor->access, key->db, key->name, key->hash);
    if (lapsed) drop(executor, lapsed);
    if (executor->engine->leases->bytes + bytes_for(key->name) > setting_number(&max_memory))
        return 0;
    Terms terms = {.token = 1 + (int64_t)rng_below(&executor->rng, INT64_MAX),
                   .until_ms = clock_steady_of(call->now_ms) + duration_ms};
    add(executor, key->db, key->name, terms);
    return terms.token;
}

bool lease_stands(const Call *call, Slice name, Slice token) {
    const Lease *lease = find(call->executor->access, call->session->db, name, keyhash(name));
    int64_t number;
    return left_ms(call, lease) > 0 && slice_to_int64(token, &number) &&
           number == lease->terms.token;
}

static bool has_source_keys(const Command *command) {
    for (size_t i = 0; i < KEY_SPECS_MAX; i++)
        if (command->keys[i].flags & KEY_RO) return true;
    return false;
}

// As COPY does its source, and SORT the keys that its patterns lead to.
static bool only_reads(const Call *call, Slice name) {
    if (!call->command || !has_source_keys(call->command)) return false;
    KeyRefs keys = {};
    command_find_keys(call->command, call->args, call->arg_count, &keys);
    bool writes = false;
    VECTOR_EACH (&keys, key)
        writes |= !(key->flags & KEY_RO) && slice_equal(arg(call, key->index), name);
    vector_free(&keys);
    return !writes;
}

NOINLINE void lease_note_write(Call *call, const Key *key) {
    Lease *lease = find(call->executor->access, key->db, key->name, key->hash);
    if (lease && !only_reads(call, key->name)) revoke(call->executor, lease);
}

typedef VECTOR(Lease *) LeaseList;

static void list_leases(InterestQueue *queue, void *context) {
    for (Link *link = queue->members.next; link != &queue->members; link = link->next)
        vector_push((LeaseList *)context, lease_at(link));
}

static void revoke_databases(Executor *executor, uint32_t first, uint32_t last) {
    if (executor->engine->leases->count == 0) return;
    LeaseList all = {};
    interest_each_queue(executor->access, INTEREST_LEASE, list_leases, &all);
    VECTOR_EACH (&all, each)
        if ((*each)->interest.db >= first && (*each)->interest.db <= last) revoke(executor, *each);
    vector_free(&all);
}

void leases_revoke_database(Executor *executor, uint32_t db) { revoke_databases(executor, db, db); }
void leases_revoke_all(Executor *executor) { revoke_databases(executor, 0, UINT32_MAX); }

// Those who wait for one of them have timers of their own.
void leases_free_lapsed(Executor *executor) {
    Alarms *lapses = executor->engine->leases->lapses;
    int64_t now_ms = clock_steady_of(clock_unix_ms());
    while (alarms_next_ms(lapses) <= now_ms) {
        executor_enter_exclusive(executor);
        Lease *lease;
        for (int i = 0; i < FREED_AT_ONCE && (lease = alarms_take_due(lapses, now_ms)); i++)
            drop(executor, lease);
        executor_leave(executor);
    }
}

void leases_begin_trial(Executor *executor) { executor->lease_trial = &empty_trial; }

static void undo(Executor *executor, const Change *change) {
    Lease *lease = find(executor->access, change->db, change->name, keyhash(change->name));
    if (lease) drop(executor, lease);
    if (change->before.token) add(executor, change->db, change->name, change->before);
}

void leases_end_trial(Executor *executor, bool keeps) {
    LeaseTrial *trial = executor->lease_trial;
    executor->lease_trial = nullptr;
    if (trial == &empty_trial) return;
    for (size_t i = trial->changes.count; i-- > 0;) {
        if (!keeps) undo(executor, &trial->changes.items[i]);
        mem_free((char *)trial->changes.items[i].name.data);
    }
    vector_free(&trial->changes);
    mem_free(trial);
}

INFO_FIELDS(leases, INFO_STATS) { info_int(out, "leases", executor->engine->leases->count); }
