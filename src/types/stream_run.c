#include "types/stream_run.h"

#include "base/check.h"
#include "base/mem.h"

typedef uint16_t Slot;

constexpr int SLOT_OWN_NAMES = STREAM_RUN_BYTES_MAX; // The bit above the offset.
constexpr size_t HEADER_SIZE = offsetof(StreamRun, bytes);

// Shorter integers stay text: they would save a byte at most, and cost time on every read.
constexpr int INTEGER_DIGITS_MIN = 4;

// The slots run backwards from the end, so slot `count - 1` is the lowest in memory.
static Slot *slot_at(const StreamRun *run, size_t index) {
    return (Slot *)(run->bytes + run->capacity) - 1 - index;
}

static Slot *lowest_slot(const StreamRun *run) { return slot_at(run, 0) + 1 - run->count; }

static const uint8_t *entry_start(const StreamRun *run, size_t index) {
    return run->bytes + (*slot_at(run, index) & ~SLOT_OWN_NAMES);
}

size_t stream_run_used_bytes(const StreamRun *run) { return run->size + run->count * sizeof(Slot); }

static size_t capacity_for(size_t bytes) { return mem_class(HEADER_SIZE + bytes) - HEADER_SIZE; }

static StreamRun *resize(StreamRun *run, size_t bytes) {
    size_t capacity = capacity_for(bytes), slots_size = run->count * sizeof(Slot);
    if (capacity == run->capacity) return run;
    StreamRun *resized = mem_alloc(HEADER_SIZE + capacity);
    memcpy(resized, run, HEADER_SIZE + run->size);
    resized->capacity = (uint32_t)capacity;
    memcpy(lowest_slot(resized), lowest_slot(run), slots_size);
    mem_free(run);
    return resized;
}

// ---- Reading

ALWAYS_INLINE StreamId read_id(const StreamRun *run, const uint8_t **at) {
    uint64_t ms_distance = varint_read(at), seq = varint_read(at);
    if (!ms_distance) seq += stream_id_seq(run->base);
    return stream_id(stream_id_ms(run->base) + ms_distance, seq);
}

// Returns the end of the names.
ALWAYS_INLINE const uint8_t *read_names(const uint8_t *at, StreamEntry *entry) {
    entry->field_count = varint_read(&at);
    size_t size = varint_read(&at);
    entry->names = at;
    entry->packed_size = size;
    return at + size;
}

StreamId stream_run_id(const StreamRun *run, size_t index) {
    const uint8_t *at = entry_start(run, index);
    return read_id(run, &at);
}

void stream_run_read(const StreamRun *run, size_t index, StreamEntry *entry) {
    const uint8_t *at = entry_start(run, index);
    entry->id = read_id(run, &at);
    entry->has_own_names = *slot_at(run, index) & SLOT_OWN_NAMES;
    if (entry->has_own_names) at = read_names(at, entry);
    else read_names(run->bytes, entry);
    entry->values = at;
    const uint8_t *end =
        index + 1 < run->count ? entry_start(run, index + 1) : run->bytes + run->size;
    entry->packed_size += (size_t)(end - at);
}

StreamEntry stream_run_names(const StreamRun *run) {
    StreamEntry entry = {.id = run->base};
    read_names(run->bytes, &entry);
    return entry;
}

size_t stream_run_rank(const StreamRun *run, StreamId id) {
    size_t low = 0, high = run->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (stream_run_id(run, middle) < id) low = middle + 1;
        else high = middle;
    }
    return low;
}

static size_t entry_size(const StreamRun *run, size_t index) {
    StreamEntry entry;
    stream_run_read(run, index, &entry);
    for (size_t i = 0; i < entry.field_count; i++) stream_entry_next_value(&entry, &(Digits){});
    return (size_t)(entry.values - entry_start(run, index));
}

// ---- Writing

// The size of every second word from `words` on, each after a varint of its size plus `bias`.
static size_t packed_size(const Slice *words, size_t count, size_t bias) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += varint_size(words[2 * i].size + bias) + words[2 * i].size;
    return size;
}

static size_t names_size(StreamFields fields) {
    size_t size = packed_size(fields.words, fields.count, 0);
    return varint_size(fields.count) + varint_size(size) + size;
}

static uint8_t *write_names(uint8_t *out, StreamFields fields) {
    out = varint_write(out, fields.count);
    out = varint_write(out, packed_size(fields.words, fields.count, 0));
    for (size_t i = 0; i < fields.count; i++) {
        Slice name = fields.words[2 * i];
        out = bytes_copy(varint_write(out, name.size), name.data, name.size);
    }
    return out;
}

// Never takes more room than the value would as a text.
static uint8_t *write_value(uint8_t *out, Slice value) {
    int64_t integer;
    if (value.size < INTEGER_DIGITS_MIN || !slice_to_int64(value, &integer))
        return bytes_copy(varint_write(out, STREAM_TEXT_TAG + value.size), value.data, value.size);
    size_t size = uint_size(zigzag_encode(integer));
    *out++ = (uint8_t)size;
    store_uint(out, zigzag_encode(integer), size);
    return out + size;
}

static bool shares_names(const StreamRun *run, StreamFields fields) {
    StreamEntry shared = stream_run_names(run);
    if (shared.field_count != fields.count) return false;
    for (size_t i = 0; i < fields.count; i++)
        if (!slice_equal(stream_entry_next_name(&shared), fields.words[2 * i])) return false;
    return true;
}

StreamRun *stream_run_append(StreamRun *run, StreamId id, StreamFields fields) {
    ASSERT(run->size < STREAM_RUN_BYTES_MAX);
    uint64_t ms_distance = stream_id_ms(id) - stream_id_ms(run->base);
    uint64_t seq = stream_id_seq(id) - (ms_distance ? 0 : stream_id_seq(run->base));
    bool has_own_names = !shares_names(run, fields);
    size_t needed = stream_run_used_bytes(run) + sizeof(Slot) + varint_size(ms_distance) +
                    varint_size(seq) + (has_own_names ? names_size(fields) : 0) +
                    packed_size(fields.words + 1, fields.count, STREAM_TEXT_TAG);
    if (needed > run->capacity) run = resize(run, needed);

    *slot_at(run, run->count++) = (Slot)(run->size | (has_own_names ? SLOT_OWN_NAMES : 0));
    uint8_t *out = varint_write(varint_write(run->bytes + run->size, ms_distance), seq);
    if (has_own_names) out = write_names(out, fields);
    for (size_t i = 0; i < fields.count; i++) out = write_value(out, fields.words[2 * i + 1]);
    run->size = (uint32_t)(out - run->bytes);
    run->newest = id;
    run->appended++;
    return run;
}

StreamRun *stream_run_new(StreamId id, StreamFields fields, size_t expected_bytes) {
    // A slot could not reach past huge names. They stay with their entry, and the run shares none.
    StreamFields shared = names_size(fields) < STREAM_RUN_BYTES_MAX ? fields : (StreamFields){};
    size_t capacity = capacity_for(MAX(expected_bytes, names_size(shared)));
    StreamRun *run = mem_alloc(HEADER_SIZE + capacity);
    run->base = id;
    run->capacity = (uint32_t)capacity;
    run->count = run->appended = 0;
    run->size = (uint32_t)(write_names(run->bytes, shared) - run->bytes);
    return stream_run_append(run, id, fields);
}

void stream_run_remove(StreamRun *run, size_t index) {
    Slot *lowest = lowest_slot(run);
    memmove(lowest + 1, lowest, (run->count - 1 - index) * sizeof(Slot));
    run->count--;
}

// Slides the entries down over those that were removed.
static void close_gaps(StreamRun *run) {
    size_t end = (size_t)(read_names(run->bytes, &(StreamEntry){}) - run->bytes);
    for (size_t i = 0; i < run->count; i++) {
        size_t size = entry_size(run, i);
        memmove(run->bytes + end, entry_start(run, i), size);
        *slot_at(run, i) = (Slot)(end | (*slot_at(run, i) & SLOT_OWN_NAMES));
        end += size;
    }
    run->size = (uint32_t)end;
}

StreamRun *stream_run_shrink(StreamRun *run) {
    if (run->count < run->appended) close_gaps(run);
    return resize(run, stream_run_used_bytes(run));
}

StreamRun *stream_run_copy(const StreamRun *run) {
    return memcpy(mem_alloc(HEADER_SIZE + run->capacity), run, HEADER_SIZE + run->capacity);
}

void stream_run_free(void *run) { mem_free(run); }

void stream_run_check(const StreamRun *run) {
    ASSERT(run->count <= run->appended && stream_run_used_bytes(run) <= run->capacity);
    const uint8_t *end = read_names(run->bytes, &(StreamEntry){});
    for (size_t i = 0; i < run->count; i++) {
        StreamEntry entry;
        stream_run_read(run, i, &entry);
        ASSERT(entry.field_count > 0 && entry_start(run, i) >= end);
        ASSERT(i ? entry.id > stream_run_id(run, i - 1) : entry.id >= run->base);
        end = entry_start(run, i) + entry_size(run, i);
    }
    ASSERT(end <= run->bytes + run->size);
}
