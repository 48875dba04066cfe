// Loaded keys on their way into the store. They go in by the batch, so that the gate is taken
// seldom and their cache misses overlap. A zeroed KeyBatch is empty.
#pragma once
#include "commands/executor.h"

enum { KEY_BATCH_MAX = 64 };

typedef struct LoadedKey {
    Entry entry; // Its name, and then any packed value, are at `offset` in the batch's bytes.
    size_t offset;
    uint64_t hash;
    uint32_t db;
} LoadedKey;

typedef struct KeyBatch {
    size_t count;
    Buffer bytes;
    LoadedKey keys[KEY_BATCH_MAX];
} KeyBatch;

void key_batch_add(KeyBatch *batch, uint32_t db, const Entry *entry); // Comes to own the value.
static inline bool key_batch_is_full(const KeyBatch *batch) {
    return batch->count == KEY_BATCH_MAX;
}

// Empties the batch into the store, without journalling or notifying, and takes the exclusive gate
// for that unless it is held. False if a key was there already; its name lasts until the next add.
bool key_batch_store(KeyBatch *batch, Executor *executor, Slice *repeated);
void key_batch_free(KeyBatch *batch); // It is empty.
