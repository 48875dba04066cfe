#include "server/key_stage.h"

#include "containers/guess.h"
#include "store/usage.h"

enum {
    BIN_COUNT = 1024,
    CHUNK_MIN = 512,
    CHUNK_MAX = 32 << 10,
    STAGE_MAX = 256 << 20,
    RECORD_MAX = 1 + ENTRY_MAX,
    GROUP_MAX = 16,
    CACHED_KEYS_MAX = 8192, // A table with more than this is unlikely to fit the cache.
};

// Keys of one database, each as its size in a byte and then its packed entry.
typedef struct Chunk {
    struct Chunk *next;
    uint32_t db, size;
    uint8_t records[];
} Chunk;

// The write position is here and not in the chunk, to spare a cache miss.
typedef struct Bin {
    Chunk *first, *last;
    uint32_t db, size, capacity;
} Bin;

struct KeyStage {
    Executor *executor;
    size_t bytes;
    Bin bins[BIN_COUNT];
};

KeyStage *key_stage_new(Executor *executor) {
    KeyStage *stage = mem_zalloc(sizeof *stage);
    stage->executor = executor;
    return stage;
}

void key_stage_free(KeyStage *stage) { mem_free(stage); }
bool key_stage_is_full(const KeyStage *stage) { return stage->bytes >= STAGE_MAX; }

// A bin's chunks double in size for as long as they are filled.
static void add_chunk(KeyStage *stage, Bin *bin, uint32_t db) {
    size_t bytes = CHUNK_MIN;
    if (bin->last && bin->db == db) bytes = MIN(2 * (sizeof(Chunk) + bin->capacity), CHUNK_MAX);
    Chunk *chunk = mem_alloc(bytes);
    *chunk = (Chunk){.db = db};
    if (bin->last) {
        bin->last->size = bin->size;
        bin->last->next = chunk;
    }
    *bin = (Bin){bin->first ? bin->first : chunk, chunk, db, 0, (uint32_t)(bytes - sizeof(Chunk))};
    stage->bytes += bytes;
}

void key_stage_add(KeyStage *stage, uint32_t db, const Entry *entry) {
    Bin *bin = &stage->bins[keyhash_partition(keyhash(entry->key), BIN_COUNT)];
    if (bin->capacity - bin->size < RECORD_MAX || bin->db != db) add_chunk(stage, bin, db);
    uint8_t *record = bin->last->records + bin->size;
    size_t size = entry_pack(record + 1, entry, nullptr);
    *record = (uint8_t)size;
    bin->size += 1 + size;
    __builtin_prefetch(record + size + CACHE_LINE, 1);
}

static bool store_entry(Executor *executor, uint32_t db, const Entry *entry, uint64_t hash) {
    Key key; // store_find fills in the rest, and zeroing it first would show in the loading time.
    key.name = entry->key;
    key.hash = hash;
    key.db = db;
    store_find(executor->access, &key);
    if (key_exists(&key)) return false;
    store_exchange(&key, entry->value);
    key.deadline_ms = entry->deadline_ms;
    key.first_stamp = executor->usage.stamp;
    store_commit(executor->access, &key);
    return true;
}

// Stores the next few keys, and returns where it stopped.
static const uint8_t *store_group(Executor *executor, const Chunk *chunk, const uint8_t *at,
                                  Buffer *repeated, bool *are_new) {
    Entry entries[GROUP_MAX];
    char *heap_keys[GROUP_MAX];
    Guess guesses[GROUP_MAX];
    const uint8_t *start = at;
    size_t count = 0;
    for (; count < GROUP_MAX && at < chunk->records + chunk->size; count++, at += 1 + *at) {
        entry_unpack(at + 1, *at, &entries[count]);
        heap_keys[count] = entry_heap_key(at + 1);
        uint64_t hash = keyhash(entries[count].key);
        guesses[count] = (Guess){store_table(executor->engine->store, chunk->db, hash), hash,
                                 .intent = INTENT_WRITE};
    }
    for (const uint8_t *next = at; next < at + (at - start); next += CACHE_LINE)
        __builtin_prefetch(next);
    if (count > 0 && table_count(guesses[0].table) > CACHED_KEYS_MAX) guess_all(guesses, count);
    for (size_t i = 0; i < count; i++) {
        if (!store_entry(executor, chunk->db, &entries[i], guesses[i].hash)) {
            if (*are_new) buffer_append(repeated, entries[i].key);
            *are_new = false;
            value_free(entries[i].value);
        }
        if (heap_keys[i]) mem_free(heap_keys[i]);
    }
    return at;
}

bool key_stage_store(KeyStage *stage, Buffer *repeated) {
    Executor *executor = stage->executor;
    bool takes_gate = !access_is_exclusive(executor->access), are_new = true;
    for (Bin *bin = stage->bins; bin < stage->bins + BIN_COUNT; bin++) {
        if (!bin->last) continue;
        bin->last->size = bin->size;
        if (takes_gate) executor_enter_exclusive(executor);
        for (Chunk *chunk = bin->first, *next; chunk; chunk = next) {
            for (const uint8_t *at = chunk->records; at < chunk->records + chunk->size;)
                at = store_group(executor, chunk, at, repeated, &are_new);
            next = chunk->next;
            mem_free(chunk);
        }
        if (takes_gate) executor_leave(executor);
        *bin = (Bin){};
    }
    stage->bytes = 0;
    return are_new;
}
