// Streams in RDB: the order of their parts, the counters, and the records of idempotent additions.
#include "persist/rdb_stream.h"

#include "types/stream_dedup.h"

#define DEDUP_EXTRA "stream-dedup"

bool rdb_read_stream_id(RdbReader *reader, StreamId *id) {
    uint64_t ms, seq;
    if (!rdb_read_length(reader, &ms) || !rdb_read_length(reader, &seq)) return false;
    *id = stream_id(ms, seq);
    return true;
}

void rdb_write_stream_id(RdbWriter *writer, StreamId id) {
    rdb_write_length(writer, stream_id_ms(id));
    rdb_write_length(writer, stream_id_seq(id));
}

bool rdb_read_raw_stream_id(RdbReader *reader, StreamId *id) {
    Slice raw;
    if (!rdb_read_raw(reader, RDB_RAW_ID_SIZE, &raw)) return false;
    *id = stream_id_from_raw(raw);
    return true;
}

void rdb_write_raw_stream_id(RdbWriter *writer, StreamId id) {
    uint64_t halves[] = {__builtin_bswap64(stream_id_ms(id)), __builtin_bswap64(stream_id_seq(id))};
    rdb_write_raw(writer, (Slice){(const char *)halves, sizeof halves});
}

static bool read_counters(RdbReader *reader, RdbType type, Stream *stream) {
    uint64_t length;
    StreamId first_id; // It follows from the entries.
    if (!rdb_read_length(reader, &length) || !rdb_read_stream_id(reader, &stream->last_id))
        return false;
    if (length != stream->length) return rdb_fail(reader, "a stream has the wrong length");
    if (stream->last_id < stream_top_id(stream))
        return rdb_fail(reader, "a stream has an entry after its last ID");
    if (type == RDB_STREAM) return true;
    if (!rdb_read_stream_id(reader, &first_id) ||
        !rdb_read_stream_id(reader, &stream->max_deleted_id) ||
        !rdb_read_length(reader, &stream->added_count))
        return false;
    stream->added_count = MIN(MAX(stream->added_count, length), INT64_MAX);
    return true;
}

static void write_counters(RdbWriter *writer, const Stream *stream) {
    rdb_write_length(writer, stream->length);
    rdb_write_stream_id(writer, stream->last_id);
    rdb_write_stream_id(writer, stream_first_id(stream));
    rdb_write_stream_id(writer, stream->max_deleted_id);
    rdb_write_length(writer, stream->added_count);
}

// `name` is the caller's buffer, because a producer's name has to outlast all of its tokens.
static bool read_producer(RdbReader *reader, Stream *stream, Buffer *name) {
    Slice text;
    uint64_t count;
    if (!rdb_read_string(reader, &text)) return false;
    buffer_clear(name);
    buffer_append(name, text);
    if (!rdb_read_count(reader, &count)) return false;
    for (uint64_t i = 0; i < count; i++) {
        StreamId id;
        if (!rdb_read_string(reader, &text) || !rdb_read_stream_id(reader, &id)) return false;
        stream_dedup_record(stream, buffer_slice(name), text, id);
    }
    return true;
}

static bool read_dedup(RdbReader *reader, Stream *stream) {
    uint64_t duration_s, max_count, producer_count, added_count, duplicate_count;
    if (!rdb_read_length(reader, &duration_s) || !rdb_read_length(reader, &max_count) ||
        !rdb_read_count(reader, &producer_count))
        return false;
    if (!duration_s || duration_s > STREAM_DEDUP_DURATION_MAX_S || !max_count ||
        max_count > STREAM_DEDUP_COUNT_MAX)
        return rdb_fail(reader, "a stream's IDMP settings are out of range");
    stream_dedup_free(stream);
    stream->dedup_duration_s = (uint32_t)duration_s;
    stream->dedup_max_count = (uint32_t)max_count;

    Buffer name = {};
    while (producer_count && read_producer(reader, stream, &name)) producer_count--;
    buffer_free(&name);
    if (!rdb_read_length(reader, &added_count) || !rdb_read_length(reader, &duplicate_count))
        return false;
    if (stream->dedup || added_count || duplicate_count) {
        stream_dedup_need(stream)->added_count = added_count;
        stream->dedup->duplicate_count = duplicate_count;
    }
    return true;
}

static void write_producer(RdbWriter *writer, const StreamProducer *producer) {
    rdb_write_string(writer, producer->name);
    rdb_write_length(writer, table_count(&producer->records));
    for (const Link *link = producer->history.next; link != &producer->history; link = link->next) {
        const StreamRecord *record = CONTAINER_OF(link, StreamRecord, in_producer);
        rdb_write_string(writer, record->token);
        rdb_write_stream_id(writer, record->id);
    }
}

static void write_dedup(RdbWriter *writer, const Stream *stream) {
    const StreamDedup *dedup = stream->dedup ? stream->dedup : &(StreamDedup){};
    rdb_write_length(writer, stream->dedup_duration_s);
    rdb_write_length(writer, stream->dedup_max_count);
    rdb_write_length(writer, table_count(&dedup->producers));
    TableWalk walk = table_walk(&dedup->producers);
    for (Entry entry; table_next(&walk, &entry);) write_producer(writer, entry.value.root);
    rdb_write_length(writer, dedup->added_count);
    rdb_write_length(writer, dedup->duplicate_count);
}

static bool read_dedup_extra(RdbReader *extra, Value *value) {
    if (value->type != TYPE_STREAM) return rdb_fail(extra, "it has IDMP records but is no stream");
    return read_dedup(extra, value->root);
}

// Always written: the server that loads it may have other defaults.
static void write_dedup_extra(RdbWriter *writer, const Stream *stream) {
    RdbWriter extra = {};
    write_dedup(&extra, stream);
    rdb_write_extra(writer, DEDUP_EXTRA, buffer_slice(&extra.out));
    rdb_writer_free(&extra);
}

static bool read_stream(RdbReader *reader, RdbType type, Value *value) {
    Stream *stream = stream_new();
    *value = value_object(TYPE_STREAM, stream);
    return rdb_read_stream_entries(reader, stream) && read_counters(reader, type, stream) &&
           rdb_read_stream_groups(reader, type, stream) &&
           (type < RDB_STREAM_4 || read_dedup(reader, stream));
}

static void write_stream(RdbWriter *writer, Value value) {
    const Stream *stream = value.root;
    write_dedup_extra(writer, stream);
    rdb_write_type(writer, RDB_STREAM_3);
    rdb_write_stream_entries(writer, stream);
    write_counters(writer, stream);
    rdb_write_stream_groups(writer, stream);
}

RDB_READER(RDB_STREAM, read_stream);
RDB_READER(RDB_STREAM_2, read_stream);
RDB_READER(RDB_STREAM_3, read_stream);
RDB_READER(RDB_STREAM_4, read_stream);
RDB_READER(RDB_STREAM_5, read_stream);
RDB_EXTRA_READER(DEDUP_EXTRA, read_dedup_extra);
RDB_WRITER(TYPE_STREAM, write_stream);
