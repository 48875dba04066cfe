// A stream's consumer groups in RDB. Each is its name, its position, its pending entries by ID,
// and its consumers with the IDs that they own. RDB_STREAM_5 adds the released IDs in their order.
//
// In RDB_STREAM_3 every pending entry needs an owner, so the released ones go to a stand-in
// consumer, in their order. A time of 0 for when it was last seen tells it from a real one. Redis
// and Valkey show it, with entries that have been idle for ever and so are claimed first.
#include <stdlib.h>

#include "persist/rdb_stream.h"
#include "types/stream_lag.h"

#define STAND_IN_NAME "(released)"

// Pending entries are listed before their owners are known, and wait here meanwhile.
typedef struct Listed {
    StreamId id;
    StreamDelivery delivery;
    StreamConsumer *owner;
    bool is_taken;
} Listed;

typedef struct GroupReader {
    RdbReader *reader;
    RdbType type;
    StreamGroup *group;
    VECTOR(Listed) listed;
} GroupReader;

static bool read_pending(GroupReader *in) {
    uint64_t count, delivery_count;
    if (!rdb_read_count(in->reader, &count)) return false;
    for (uint64_t i = 0; i < count; i++) {
        StreamId id;
        int64_t time_ms;
        if (!rdb_read_raw_stream_id(in->reader, &id) || !rdb_read_time(in->reader, &time_ms) ||
            !rdb_read_length(in->reader, &delivery_count))
            return false;
        if (i && id <= in->listed.items[i - 1].id)
            return rdb_fail(in->reader, "a stream has pending entries out of order");
        StreamDelivery delivery = {MAX(time_ms, 0), (int64_t)MIN(delivery_count, INT64_MAX)};
        vector_push(&in->listed, (Listed){.id = id, .delivery = delivery});
    }
    return true;
}

static int compare_with_listed(const void *key, const void *listed) {
    StreamId id = *(const StreamId *)key, listed_id = ((const Listed *)listed)->id;
    return (id > listed_id) - (id < listed_id);
}

// Reads the IDs of one owner, or with null those that were released.
static bool read_owned(GroupReader *in, StreamConsumer *owner) {
    uint64_t count;
    if (!rdb_read_count(in->reader, &count)) return false;
    for (uint64_t i = 0; i < count; i++) {
        StreamId id;
        if (!rdb_read_raw_stream_id(in->reader, &id)) return false;
        Listed *listed = in->listed.count ? bsearch(&id, in->listed.items, in->listed.count,
                                                    sizeof *listed, compare_with_listed)
                                          : nullptr;
        if (!listed || listed->is_taken)
            return rdb_fail(in->reader, "a stream's consumer has an entry that is not its own");
        listed->is_taken = true;
        listed->owner = owner;
        if (!owner)
            stream_pending_set(in->group, id, nullptr, (StreamDelivery){0, listed->delivery.count});
    }
    return true;
}

static bool read_consumer(GroupReader *in) {
    Slice name;
    int64_t seen_ms, active_ms;
    if (!rdb_read_string(in->reader, &name) || !rdb_read_time(in->reader, &seen_ms)) return false;
    active_ms = seen_ms;
    if (in->type >= RDB_STREAM_3 && !rdb_read_time(in->reader, &active_ms)) return false;
    if (seen_ms == 0 && slice_starts_with(name, SLICE(STAND_IN_NAME)))
        return read_owned(in, nullptr);

    StreamConsumer *consumer = stream_consumer_add(in->group, name, MAX(seen_ms, 0));
    if (!consumer) return rdb_fail(in->reader, "a stream's group has a consumer twice");
    consumer->active_ms = MAX(active_ms, STREAM_UNKNOWN);
    return read_owned(in, consumer);
}

static bool read_members(GroupReader *in) {
    uint64_t consumer_count;
    in->listed.count = 0;
    if (!read_pending(in) || !rdb_read_count(in->reader, &consumer_count)) return false;
    for (uint64_t i = 0; i < consumer_count; i++)
        if (!read_consumer(in)) return false;
    if (in->type >= RDB_STREAM_5 && !read_owned(in, nullptr)) return false;
    VECTOR_EACH (&in->listed, listed) {
        if (!listed->is_taken)
            return rdb_fail(in->reader, "a stream has a pending entry without a consumer");
        if (listed->owner)
            stream_pending_set(in->group, listed->id, listed->owner, listed->delivery);
    }
    return true;
}

static bool read_group(GroupReader *in, Stream *stream) {
    Slice name;
    StreamId last_id;
    if (!rdb_read_string(in->reader, &name) || !rdb_read_stream_id(in->reader, &last_id))
        return false;
    uint64_t read_count = (uint64_t)stream_position_of(stream, last_id);
    if (in->type >= RDB_STREAM_2 && !rdb_read_length(in->reader, &read_count)) return false;
    in->group = stream_group_add(stream, name, last_id, MAX((int64_t)read_count, STREAM_UNKNOWN));
    return in->group ? read_members(in) : rdb_fail(in->reader, "a stream has a group twice");
}

bool rdb_read_stream_groups(RdbReader *reader, RdbType type, Stream *stream) {
    uint64_t count;
    if (!rdb_read_count(reader, &count)) return false;
    GroupReader in = {.reader = reader, .type = type};
    while (count && read_group(&in, stream)) count--;
    vector_free(&in.listed);
    return count == 0;
}

static void write_consumer_head(RdbWriter *writer, const StreamConsumer *consumer, size_t owned) {
    rdb_write_string(writer, consumer->name);
    rdb_write_time(writer, consumer->seen_ms);
    rdb_write_time(writer, consumer->active_ms);
    rdb_write_length(writer, owned);
}

static void write_consumer(RdbWriter *writer, const StreamConsumer *consumer) {
    write_consumer_head(writer, consumer, consumer->pending.count);
    STREAM_PENDING_EACH (&consumer->pending, 0, pending)
        rdb_write_raw_stream_id(writer, pending->id);
}

static void write_stand_in(RdbWriter *writer, const StreamGroup *group) {
    Buffer name = {};
    buffer_append(&name, SLICE(STAND_IN_NAME));
    while (stream_consumer_find(group, buffer_slice(&name))) buffer_append_byte(&name, '+');
    StreamConsumer stand_in = {.name = buffer_slice(&name), .active_ms = STREAM_UNKNOWN};
    write_consumer_head(writer, &stand_in, group->released_count);
    buffer_free(&name);
    for (const StreamPending *pending = nullptr; (pending = stream_queue_next(group, pending));)
        if (!pending->owner) rdb_write_raw_stream_id(writer, pending->id);
}

static void write_group(RdbWriter *writer, const StreamGroup *group) {
    rdb_write_string(writer, group->name);
    rdb_write_stream_id(writer, group->last_id);
    rdb_write_length(writer, (uint64_t)group->read_count);
    rdb_write_length(writer, group->pending.count);
    STREAM_PENDING_EACH (&group->pending, 0, pending) {
        rdb_write_raw_stream_id(writer, pending->id);
        rdb_write_time(writer, pending->delivery.time_ms);
        rdb_write_length(writer, (uint64_t)pending->delivery.count);
    }
    StreamConsumers consumers = stream_consumers_by_name(group);
    rdb_write_length(writer, consumers.count + (group->released_count > 0));
    VECTOR_EACH (&consumers, consumer) write_consumer(writer, *consumer);
    vector_free(&consumers);
    if (group->released_count) write_stand_in(writer, group);
}

void rdb_write_stream_groups(RdbWriter *writer, const Stream *stream) {
    StreamGroups groups = stream_groups_by_name(stream);
    rdb_write_length(writer, groups.count);
    VECTOR_EACH (&groups, group) write_group(writer, *group);
    vector_free(&groups);
}
