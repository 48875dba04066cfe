#include "commands/alarms.h"

#include "base/lock.h"
#include "base/mem.h"
#include "containers/wide_tree.h"

struct Alarms {
    Lock lock;
    WideTree owners; // By time, then by address.
    _Atomic int64_t next_ms;
};

Alarms *alarms_new() {
    Alarms *alarms = mem_zalloc(sizeof *alarms);
    alarms->next_ms = NEVER;
    return alarms;
}

void alarms_free(Alarms *alarms) {
    wide_tree_free(&alarms->owners, nullptr);
    mem_free(alarms);
}

static Wide key_of(const void *owner, int64_t at_ms) {
    return wide_of((uint64_t)at_ms, (uintptr_t)owner);
}

bool alarms_set(Alarms *alarms, void *owner, int64_t at_ms) {
    lock_acquire(&alarms->lock);
    wide_tree_put(&alarms->owners, key_of(owner, at_ms), owner);
    bool is_earliest = at_ms < alarms->next_ms;
    if (is_earliest) alarms->next_ms = at_ms;
    lock_release(&alarms->lock);
    return is_earliest;
}

static void remove_key(Alarms *alarms, Wide key) {
    WideTree *owners = &alarms->owners;
    wide_tree_remove(owners, key);
    alarms->next_ms = owners->count ? (int64_t)wide_high(wide_tree_first_key(owners)) : NEVER;
}

void alarms_cancel(Alarms *alarms, void *owner, int64_t at_ms) {
    Wide key = key_of(owner, at_ms);
    lock_acquire(&alarms->lock);
    if (wide_tree_get(&alarms->owners, key)) remove_key(alarms, key);
    lock_release(&alarms->lock);
}

int64_t alarms_next_ms(const Alarms *alarms) { return alarms->next_ms; }

void *alarms_take_due(Alarms *alarms, int64_t now_ms) {
    lock_acquire(&alarms->lock);
    void *owner = alarms->next_ms <= now_ms ? wide_tree_first(&alarms->owners) : nullptr;
    if (owner) remove_key(alarms, wide_tree_first_key(&alarms->owners));
    lock_release(&alarms->lock);
    return owner;
}
