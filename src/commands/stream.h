// What the files of stream commands share. A helper that returns false has already sent the error.
#pragma once
#include "commands/handler.h"
#include "types/stream_group.h"
#include "types/stream_trim.h"

#define COMMAND_GROUP "stream"

#define ERR_STREAM_ID "ERR Invalid stream ID specified as stream command argument"

// Keys and groups.

// `*stream` is null if the key is missing.
[[nodiscard]] bool key_stream(Call *call, Key *key, Stream **stream);
// The same, but a missing key gets ERR_NO_SUCH_KEY.
[[nodiscard]] bool key_existing_stream(Call *call, Key *key, Stream **stream);
Stream *key_create_stream(Call *call, Key *key); // For a missing key.

typedef struct OpenGroup {
    Key *key;
    Stream *stream;     // Null if the key is missing.
    StreamGroup *group; // Null if either is missing.
} OpenGroup;

// The key that an argument names, and the group that the next one names.
[[nodiscard]] bool arg_group(Call *call, size_t key_index, OpenGroup *open);
[[nodiscard]] bool arg_existing_group(Call *call, size_t key_index, OpenGroup *open); // Or NOGROUP.
Replied reply_no_group(Call *call, size_t key_index); // For a stream that exists.

// In place of key_changed, after a change that leaves the entries as they are. As in Redis, that
// does not disturb WATCH. `event` may be null.
void stream_state_changed(Call *call, const Key *key, const char *event);

// After such a change, if it may give a blocked XREADGROUP something to answer.
void stream_wake_readers(Call *call, const Key *key);

// Journals an XACK for each entry that leaves a pending list of the stream that argument 1 names.
StreamWitness stream_ack_journaller(Call *call);

// Arguments.

[[nodiscard]] bool arg_stream_id(Call *call, size_t index, StreamId *id);
[[nodiscard]] bool arg_stream_position(Call *call, size_t index, StreamId *id); // Also "-" and "+".

// The ends of a range: a position, or an ID after "(" to leave that ID out.
[[nodiscard]] bool arg_range_start(Call *call, size_t index, StreamId *id);
[[nodiscard]] bool arg_range_end(Call *call, size_t index, StreamId *id);

// Arguments that are all IDs. All are checked before any is used, so an error changes nothing.
typedef struct IdArgs {
    size_t first, count;
} IdArgs;

[[nodiscard]] bool args_are_ids(Call *call, IdArgs ids);
StreamId id_args_at(const Call *call, IdArgs ids, size_t index); // Once they are checked.

// Whether the argument is KEEPREF, DELREF or ACKED. Sends no error.
bool arg_is_ref_policy(const Call *call, size_t index, StreamRefPolicy *policy);

// Replies.

Replied reply_stream_id(Call *call, StreamId id);

// An array of the entry's ID, its fields, and `extra_count` more parts that the caller adds.
Replied reply_stream_entry_with(Call *call, const StreamEntry *entry, size_t extra_count);

static inline Replied reply_stream_entry(Call *call, const StreamEntry *entry) {
    return reply_stream_entry_with(call, entry, 0);
}

// An array of the range's first `limit` entries.
Replied reply_stream_range(Call *call, const Stream *stream, StreamRange range,
                           StreamDirection direction, size_t limit);
