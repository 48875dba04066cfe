// Removing a stream's oldest entries.
#pragma once
#include "types/stream_group.h"

// What removing an entry means for the consumer groups that still need it.
typedef enum {
    STREAM_KEEP_REFS,   // It stays in their pending lists.
    STREAM_DELETE_REFS, // It leaves those too.
    STREAM_ONLY_ACKED,  // It is not removed until every group has read and acknowledged it.
} StreamRefPolicy;

typedef struct StreamTrim {
    // An entry goes while the stream is longer than `max_length`, and if there is a `min_id`,
    // only if it is below that.
    size_t max_length;
    StreamId min_id;
    bool has_min_id;

    bool is_approximate; // With STREAM_KEEP_REFS, only whole runs go.
    size_t limit;        // Starts on no run that could take the total past this; 0 for no limit.
    StreamRefPolicy policy;
    StreamWitness witness;
} StreamTrim;

typedef struct StreamTrimmed {
    size_t count;
    StreamId last_id; // The highest that was removed. Not set with STREAM_KEEP_REFS.
} StreamTrimmed;

StreamTrimmed stream_trim(Stream *stream, const StreamTrim *trim);
