#include "server/key_stage.h"

#include "store/fill.h"
#include "types/type.h"

constexpr int BIN_COUNT = RANGE_PARTITIONS; // So a bin is as many partitions as there are ranges.
constexpr size_t CHUNK_MAX = 32 << 10;

// Each record is its size in a byte, a packed entry, and room for a stamp.
typedef struct Chunk {
    struct Chunk *previous;
    uint32_t size;
    uint8_t records[];
} Chunk;

// The last chunk's size is here and not in the chunk, to spare a cache miss.
typedef struct Bin {
    Chunk *last;
    uint32_t size, capacity;
} Bin;

typedef VECTOR(LooseEntry) LooseEntries;

struct KeyStage {
    Executor *executor;
    Bin **databases;       // Each is null or has BIN_COUNT bins.
    LooseEntries *sorted;  // Of one bin, for each of its partitions.
    uint32_t sorted_count; // The number of those.
};

KeyStage *key_stage_new(Executor *executor) {
    const Store *store = executor->engine->store;
    uint32_t sorted_count = store->partition_count / BIN_COUNT;
    KeyStage *stage = mem_alloc(sizeof *stage);
    *stage = (KeyStage){.executor = executor,
                        .databases = mem_zalloc(store->database_count * sizeof(Bin *)),
                        .sorted = mem_zalloc(sorted_count * sizeof(LooseEntries)),
                        .sorted_count = sorted_count};
    return stage;
}

static NOINLINE void add_chunk(Bin *bin, size_t record_size) {
    size_t doubled = MIN(2 * (sizeof(Chunk) + bin->capacity), CHUNK_MAX);
    size_t bytes = mem_class(MAX(doubled, sizeof(Chunk) + record_size));
    Chunk *chunk = mem_alloc(bytes);
    *chunk = (Chunk){.previous = bin->last};
    if (bin->last) bin->last->size = bin->size;
    *bin = (Bin){.last = chunk, .capacity = (uint32_t)(bytes - sizeof(Chunk))};
}

void key_stage_add(KeyStage *stage, uint32_t db, const Entry *entry) {
    if (UNLIKELY(!stage->databases[db])) stage->databases[db] = mem_zalloc(BIN_COUNT * sizeof(Bin));
    Bin *bin = &stage->databases[db][keyhash_partition(keyhash(entry->key), BIN_COUNT)];
    uint8_t packed[ENTRY_MAX];
    Entry marked = *entry;
    marked.value.is_marked = value_due_ms(entry->value) != NEVER; // As store_commit would.
    size_t size = entry_pack(packed, &marked, nullptr), record_size = 1 + size + TABLE_STAMP_SIZE;
    if (UNLIKELY(bin->capacity - bin->size < record_size)) add_chunk(bin, record_size);
    uint8_t *record = bin->last->records + bin->size;
    *record = (uint8_t)size;
    bytes_copy(record + 1, packed, size);
    bin->size += record_size;
    __builtin_prefetch(record + record_size + CACHE_LINE, 1);
}

// Lists a bin's keys in `sorted`, and stamps them.
static void sort_bin(KeyStage *stage, Bin *bin) {
    const Store *store = stage->executor->engine->store;
    uint16_t stamp = stage->executor->usage.stamp;
    bin->last->size = bin->size;
    for (Chunk *chunk = bin->last; chunk; chunk = chunk->previous) {
        for (uint8_t *at = chunk->records; at < chunk->records + chunk->size;) {
            __builtin_prefetch(at + 8 * CACHE_LINE, 1);
            uint8_t size = *at++;
            Entry entry;
            entry_unpack(at, size, &entry);
            store_u16(at + size, stamp);
            LooseEntry loose = {.packed = at,
                                .hash = keyhash(entry.key),
                                .due_ms = MIN(entry.deadline_ms, value_due_ms(entry.value)),
                                .size = size + TABLE_STAMP_SIZE};
            uint32_t partition = store_partition_of(store, loose.hash);
            vector_push(&stage->sorted[partition % stage->sorted_count], loose);
            at += loose.size;
        }
    }
}

static void discard(const LooseEntries *entries) {
    VECTOR_EACH (entries, loose) {
        Entry entry;
        entry_unpack(loose->packed, loose->size - TABLE_STAMP_SIZE, &entry);
        value_free(entry.value);
        mem_free(entry_heap_key(loose->packed));
    }
}

static bool store_sorted(KeyStage *stage, uint32_t db, const LooseEntries *entries,
                         Buffer *repeated) {
    Slice key;
    if (entries->count == 0 ||
        store_fill_table(stage->executor->access, db, entries->items, entries->count, &key))
        return true;
    buffer_append(repeated, key);
    return false;
}

// The keys go to the store as long as `repeated` is not null and none is. False if they did not.
static bool empty_bin(KeyStage *stage, uint32_t db, Bin *bin, Buffer *repeated) {
    sort_bin(stage, bin);
    for (LooseEntries *each = stage->sorted; each < stage->sorted + stage->sorted_count; each++) {
        if (repeated && !store_sorted(stage, db, each, repeated)) repeated = nullptr;
        if (!repeated) discard(each);
        each->count = 0;
    }
    for (Chunk *chunk = bin->last, *previous; chunk; chunk = previous) {
        previous = chunk->previous;
        mem_free(chunk);
    }
    *bin = (Bin){};
    return repeated != nullptr;
}

bool key_stage_store(KeyStage *stage, Buffer *repeated) {
    Executor *executor = stage->executor;
    bool takes_gate = !access_is_exclusive(executor->access), are_new = true;
    for (uint32_t db = 0; db < executor->engine->store->database_count; db++) {
        Bin *bins = stage->databases[db];
        for (size_t i = 0; bins && i < BIN_COUNT && are_new; i++) {
            if (!bins[i].last) continue;
            if (takes_gate) executor_enter_exclusive(executor);
            are_new = empty_bin(stage, db, &bins[i], repeated);
            if (takes_gate) executor_leave(executor);
        }
    }
    return are_new;
}

void key_stage_free(KeyStage *stage) {
    for (uint32_t db = 0; db < stage->executor->engine->store->database_count; db++) {
        Bin *bins = stage->databases[db];
        for (size_t i = 0; bins && i < BIN_COUNT; i++)
            if (bins[i].last) empty_bin(stage, db, &bins[i], nullptr);
        mem_free(bins);
    }
    for (uint32_t i = 0; i < stage->sorted_count; i++) vector_free(&stage->sorted[i]);
    mem_free(stage->sorted);
    mem_free((void *)stage->databases);
    mem_free(stage);
}
