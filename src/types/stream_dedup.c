#include "types/stream_dedup.h"

#include <xxhash.h>

#include "base/buffer.h"
#include "base/mem.h"
#include "base/setting.h"
#include "containers/name_map.h"
#include "types/undo.h"

SETTING(default_duration_s, .name = "stream-idmp-duration", .kind = SETTING_INTEGER,
        .initial = "100", .min = 1, .max = STREAM_DEDUP_DURATION_MAX_S,
        .summary = "The seconds for which a new stream recognises a repeated idempotent XADD.");
SETTING(default_max_count, .name = "stream-idmp-maxsize", .kind = SETTING_INTEGER, .initial = "100",
        .min = 1, .max = STREAM_DEDUP_COUNT_MAX,
        .summary = "How many idempotent XADDs of each producer a new stream remembers.");

void stream_dedup_use_defaults(Stream *stream) {
    stream->dedup_duration_s = (uint32_t)setting_number(&default_duration_s);
    stream->dedup_max_count = (uint32_t)setting_number(&default_max_count);
}

StreamDedup *stream_dedup_need(Stream *stream) {
    undo_copy(undo_of(stream));
    if (!stream->dedup) {
        stream->dedup = mem_zalloc(sizeof *stream->dedup);
        link_init(&stream->dedup->history);
    }
    return stream->dedup;
}

static uint64_t rotate_left_once(uint64_t bits) { return bits << 1 | bits >> 63; }

// Tokens are saved and replicated, so this is the digest that Redis computes: each field is hashed
// as name, size of the name, value, and the hashes are combined by both sum and exclusive or.
Slice stream_auto_token(char token[STREAM_AUTO_TOKEN_SIZE], StreamFields fields) {
    XXH128_hash_t sum = {}, parity = {};
    Buffer field = {};
    for (size_t i = 0; i < fields.count; i++) {
        uint64_t name_size = fields.words[2 * i].size;
        field.size = 0;
        buffer_append(&field, fields.words[2 * i]);
        buffer_append(&field, (Slice){(const char *)&name_size, sizeof name_size});
        buffer_append(&field, fields.words[2 * i + 1]);
        XXH128_hash_t hash = XXH3_128bits(field.data, field.size);
        sum.low64 += hash.low64;
        sum.high64 += hash.high64;
        parity.low64 ^= hash.low64;
        parity.high64 ^= hash.high64;
    }
    buffer_free(&field);
    store_u64(token, sum.low64 ^ rotate_left_once(parity.high64));
    store_u64(token + sizeof(uint64_t), sum.high64 ^ rotate_left_once(parity.low64));
    return (Slice){token, STREAM_AUTO_TOKEN_SIZE};
}

static bool counts_at(const Stream *stream, const StreamRecord *record, int64_t now_ms) {
    int64_t oldest_ms = now_ms - (int64_t)stream->dedup_duration_s * 1000;
    return oldest_ms < 0 || stream_id_ms(record->id) > (uint64_t)oldest_ms;
}

static StreamRecord *find(const StreamDedup *dedup, Slice producer_name, Slice token) {
    const StreamProducer *producer =
        dedup ? name_map_get(&dedup->producers, producer_name) : nullptr;
    return producer ? name_map_get(&producer->records, token) : nullptr;
}

const StreamRecord *stream_dedup_find(const Stream *stream, Slice producer, Slice token,
                                      int64_t now_ms) {
    const StreamRecord *record = find(stream->dedup, producer, token);
    return record && counts_at(stream, record, now_ms) ? record : nullptr;
}

// Allocates a struct with a copy of `*text` after it, and points `*text` at that.
static void *allocate_with(StreamDedup *dedup, size_t struct_size, Slice *text) {
    char *memory = mem_alloc(struct_size + text->size);
    bytes_copy(memory + struct_size, text->data, text->size);
    text->data = memory + struct_size;
    dedup->bytes += mem_size(memory) + text->size; // A map holds the text again.
    return memory;
}

static void release(StreamDedup *dedup, Table *map, Slice text) {
    void *memory = name_map_remove(map, text);
    dedup->bytes -= mem_size(memory) + text.size;
    mem_free(memory);
}

static void remove_record(StreamDedup *dedup, StreamRecord *record) {
    StreamProducer *producer = record->producer;
    link_remove(&record->in_stream);
    link_remove(&record->in_producer);
    release(dedup, &producer->records, record->token);
    if (link_is_alone(&producer->history)) release(dedup, &dedup->producers, producer->name);
}

static StreamProducer *need_producer(StreamDedup *dedup, Slice name) {
    StreamProducer *producer = name_map_get(&dedup->producers, name);
    if (producer) return producer;
    producer = allocate_with(dedup, sizeof *producer, &name);
    *producer = (StreamProducer){.name = name};
    link_init(&producer->history);
    name_map_put(&dedup->producers, name, producer);
    return producer;
}

void stream_dedup_record(Stream *stream, Slice producer_name, Slice token, StreamId id) {
    StreamDedup *dedup = stream_dedup_need(stream);
    StreamRecord *record = find(dedup, producer_name, token);
    if (record) remove_record(dedup, record);

    StreamProducer *producer = need_producer(dedup, producer_name);
    record = allocate_with(dedup, sizeof *record, &token);
    *record = (StreamRecord){.producer = producer, .id = id, .token = token};
    link_append(&dedup->history, &record->in_stream);
    link_append(&producer->history, &record->in_producer);
    name_map_put(&producer->records, token, record);
    dedup->added_count++;
    if (table_count(&producer->records) > stream->dedup_max_count)
        remove_record(dedup, CONTAINER_OF(producer->history.next, StreamRecord, in_producer));
}

const StreamRecord *stream_dedup_next(const Stream *stream, const StreamRecord *previous) {
    if (!stream->dedup) return nullptr;
    const Link *head = &stream->dedup->history;
    const Link *next = (previous ? &previous->in_stream : head)->next;
    return next == head ? nullptr : CONTAINER_OF(next, StreamRecord, in_stream);
}

static StreamRecord *oldest_record(const Stream *stream) {
    return (StreamRecord *)stream_dedup_next(stream, nullptr);
}

void stream_dedup_expire(Stream *stream, int64_t now_ms) {
    constexpr int RECORDS_AT_A_TIME = 16;
    for (int i = 0; i < RECORDS_AT_A_TIME; i++) {
        StreamRecord *record = oldest_record(stream);
        if (!record || counts_at(stream, record, now_ms)) return;
        undo_copy(undo_of(stream));
        remove_record(stream->dedup, record);
    }
}

void stream_dedup_clear(Stream *stream) {
    for (StreamRecord *record; (record = oldest_record(stream));)
        remove_record(stream->dedup, record);
}

void stream_dedup_free(Stream *stream) {
    stream_dedup_clear(stream);
    mem_free(stream->dedup);
    stream->dedup = nullptr;
}

void stream_dedup_copy(Stream *to, const Stream *from) {
    to->dedup_duration_s = from->dedup_duration_s;
    to->dedup_max_count = from->dedup_max_count;
    if (!from->dedup) return;
    for (const StreamRecord *record = nullptr; (record = stream_dedup_next(from, record));)
        stream_dedup_record(to, record->producer->name, record->token, record->id);
    stream_dedup_need(to)->added_count = from->dedup->added_count;
    to->dedup->duplicate_count = from->dedup->duplicate_count;
}

size_t stream_dedup_memory(const Stream *stream) {
    return stream->dedup ? mem_size(stream->dedup) + stream->dedup->bytes : 0;
}

StreamDedupCounts stream_dedup_count(const Stream *stream, int64_t now_ms) {
    StreamDedupCounts counts = {};
    if (!stream->dedup) return counts;
    TableWalk walk = table_walk(&stream->dedup->producers);
    for (Entry entry; table_next(&walk, &entry);) {
        const Link *head = &((const StreamProducer *)entry.value.root)->history;
        size_t records = 0;
        for (const Link *link = head->next; link != head; link = link->next)
            records += counts_at(stream, CONTAINER_OF(link, StreamRecord, in_producer), now_ms);
        counts.records += records;
        counts.producers += records > 0;
    }
    return counts;
}
