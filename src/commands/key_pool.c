#include "commands/key_pool.h"

static bool is_key(const OpenKey *open, uint32_t db, Slice name, uint64_t hash) {
    return open->key.hash == hash && open->key.db == db && slice_equal(open->key.name, name);
}

static OpenKey **chain_of(const KeyPool *pool, uint64_t hash) {
    return &pool->chains[hash & (pool->chain_count - 1)];
}

OpenKey *key_pool_find(const KeyPool *pool, uint32_t db, Slice name, uint64_t hash) {
    if (UNLIKELY(pool->chains)) {
        OpenKey *open = *chain_of(pool, hash);
        while (open && !is_key(open, db, name, hash)) open = open->next_in_chain;
        return open;
    }
    for (size_t i = 0; i < pool->count; i++)
        if (is_key(key_pool_at(pool, i), db, name, hash)) return key_pool_at(pool, i);
    return nullptr;
}

static void chain(KeyPool *pool, OpenKey *open) {
    OpenKey **head = chain_of(pool, open->key.hash);
    open->next_in_chain = *head;
    *head = open;
}

static NOINLINE void index_newest(KeyPool *pool) {
    size_t first = pool->count - 1;
    if (pool->count > pool->chain_count) {
        mem_free(pool->chains);
        pool->chain_count = MAX(4 * pool->chain_count, 8 * KEY_POOL_CHUNK);
        pool->chains = mem_zalloc(pool->chain_count * sizeof(OpenKey *));
        first = 0;
    }
    for (size_t i = first; i < pool->count; i++) chain(pool, key_pool_at(pool, i));
}

OpenKey *key_pool_add(KeyPool *pool, uint32_t db, Slice name, uint64_t hash) {
    if (UNLIKELY(pool->count == (pool->chunks.count + 1) * KEY_POOL_CHUNK))
        vector_push(&pool->chunks, mem_alloc(KEY_POOL_CHUNK * sizeof(OpenKey)));
    OpenKey *open = key_pool_at(pool, pool->count++);
    open->key.name = name;
    open->key.hash = hash;
    open->key.db = db;
    open->uncommitted = open->created = open->overwritten = open->type_changed = false;
    if (UNLIKELY(pool->count > KEY_POOL_CHUNK / 2)) index_newest(pool);
    return open;
}

static NOINLINE void shrink(KeyPool *pool, size_t chunks_kept) {
    while (pool->chunks.count > chunks_kept) mem_free(pool->chunks.items[--pool->chunks.count]);
    mem_free(pool->chains);
    pool->chains = nullptr;
    pool->chain_count = 0;
}

void key_pool_clear(KeyPool *pool) {
    constexpr int CHUNKS_KEPT = 32;
    if (UNLIKELY(pool->chains)) shrink(pool, CHUNKS_KEPT);
    while (UNLIKELY(pool->loans.count > 0)) mem_free(pool->loans.items[--pool->loans.count]);
    pool->count = 0;
}

void key_pool_free(KeyPool *pool) {
    shrink(pool, 0);
    vector_free(&pool->chunks);
    vector_free(&pool->loans);
}
