// The keys that the running command has open, one handle for each distinct key. A command may
// name a key twice, and both names must see the same changes.
//
// Ownership: A handle stays where it is until the pool is cleared.
#pragma once
#include "base/buffer.h"
#include "store/keyspace.h"

// A Key, and what the command layer knows about it.
typedef struct OpenKey {
    Key key;
    bool uncommitted;                        // The handle has changes that the table lacks.
    bool created, overwritten, type_changed; // Notifications that are owed.
    Digits digits;                           // The text of an integer value.
    struct OpenKey *next_in_chain;
} OpenKey;

constexpr int KEY_POOL_CHUNK = 32;

// A zeroed one is empty.
typedef struct KeyPool {
    size_t count;
    OpenKey first_chunk[KEY_POOL_CHUNK];
    VECTOR(OpenKey *) chunks; // The further ones.
    // An index by hash, made only for a command with many keys.
    OpenKey **chains;
    size_t chain_count;
    VECTOR(char *) loans; // Allocations that last as long as the handles.
} KeyPool;

static inline OpenKey *key_pool_at(const KeyPool *pool, size_t index) {
    if (LIKELY(index < KEY_POOL_CHUNK)) return (OpenKey *)&pool->first_chunk[index];
    return &pool->chunks.items[index / KEY_POOL_CHUNK - 1][index % KEY_POOL_CHUNK];
}

OpenKey *key_pool_find(const KeyPool *pool, uint32_t db, Slice name, uint64_t hash);
OpenKey *key_pool_add(KeyPool *pool, uint32_t db, Slice name, uint64_t hash);
void key_pool_clear(KeyPool *pool);
void key_pool_free(KeyPool *pool);
