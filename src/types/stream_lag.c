#include "types/stream_lag.h"

// Whether the group's own count leads to its next entries with nothing missing on the way.
static bool count_holds(const StreamGroup *group) {
    const Stream *stream = group->stream;
    bool has_gap_ahead = stream->max_deleted_id && stream->max_deleted_id >= group->last_id;
    return group->read_count != STREAM_UNKNOWN && !has_gap_ahead;
}

int64_t stream_position_of(const Stream *stream, StreamId id) {
    StreamId first_id = stream_first_id(stream);
    if (id == stream->last_id || (!stream->length && id < stream->last_id))
        return (int64_t)stream->added_count;
    if (id > first_id || stream->max_deleted_id >= first_id) return STREAM_UNKNOWN;
    return (int64_t)(stream->added_count - stream->length) + (id == first_id);
}

int64_t stream_group_lag(const StreamGroup *group) {
    const Stream *stream = group->stream;
    if (!stream->length) return 0;
    StreamId first_id = stream_first_id(stream);
    if (group->last_id < first_id && stream->max_deleted_id < first_id)
        return (int64_t)stream->length;
    int64_t position =
        count_holds(group) ? group->read_count : stream_position_of(stream, group->last_id);
    if (position == STREAM_UNKNOWN) return STREAM_UNKNOWN;
    return MAX((int64_t)stream->added_count - position, 0);
}

void stream_group_advance(StreamGroup *group, StreamId id) {
    const Stream *stream = group->stream;
    // A group that is still before the first entry may have missed some that were trimmed.
    if (!count_holds(group) || group->last_id < stream_first_id(stream))
        group->read_count = stream_position_of(stream, id);
    else if (group->read_count < (int64_t)stream->added_count) group->read_count++;
    group->last_id = id;
}
