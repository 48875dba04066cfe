// How far a consumer group is behind its stream, without counting entries.
//
// The stream counts the entries ever added, and a group the position of the last one that it read.
// The difference is the lag, unless an entry in between was deleted: then the lag is unknown until
// the group has read past the gap and reached an entry whose position is certain.
#pragma once
#include "types/stream_group.h"

// How many entries were ever added up to `id`. Away from the stream's ends it is STREAM_UNKNOWN.
int64_t stream_position_of(const Stream *stream, StreamId id);

// The entries that the group has yet to read, or STREAM_UNKNOWN.
int64_t stream_group_lag(const StreamGroup *group);

// Records that the group has read `id`, which is the first entry after its last.
void stream_group_advance(StreamGroup *group, StreamId id);
