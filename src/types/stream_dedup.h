// What makes XADD idempotent: for each producer, the tokens of its recent messages (Redis calls
// them idempotent IDs) and the entries that those became.
//
// A record counts for `dedup_duration_s` from the time in its entry's ID, and a producer keeps
// its last `dedup_max_count`. Whether a record counts follows from the clock alone. Its memory is
// freed by a later addition to the stream, so that needs no place in the journal.
//
// Invariants: 1. Every producer has a record.
//             2. Each record is in its producer's map and list, and in the stream's list.
#pragma once
#include "base/link.h"
#include "types/stream.h"

constexpr int STREAM_DEDUP_DURATION_MAX_S = 86400;
constexpr int STREAM_DEDUP_COUNT_MAX = 10000;
constexpr size_t STREAM_AUTO_TOKEN_SIZE = 16;

typedef struct StreamRecord {
    Link in_stream, in_producer; // Both oldest first.
    struct StreamProducer *producer;
    StreamId id;
    Slice token;
} StreamRecord;

typedef struct StreamProducer {
    Slice name;
    Table records; // A name map, by token.
    Link history;
} StreamProducer;

typedef struct StreamDedup {
    Table producers; // A name map.
    Link history;
    size_t bytes;
    uint64_t added_count, duplicate_count; // Over the stream's life, for XINFO.
} StreamDedup;

void stream_dedup_use_defaults(Stream *stream); // Takes the limits from the server's settings.
StreamDedup *stream_dedup_need(Stream *stream); // Makes `stream->dedup` if there is none yet.
void stream_dedup_clear(Stream *stream);        // Drops the records and keeps the totals.
void stream_dedup_free(Stream *stream);
void stream_dedup_copy(Stream *to, const Stream *from);
size_t stream_dedup_memory(const Stream *stream);

// The token that IDMPAUTO gives a message. The order of the fields makes no difference.
Slice stream_auto_token(char token[STREAM_AUTO_TOKEN_SIZE], StreamFields fields);

// Null if there is no such record, or it no longer counts at `now_ms`.
const StreamRecord *stream_dedup_find(const Stream *stream, Slice producer, Slice token,
                                      int64_t now_ms);

// Replaces any record of the same token.
void stream_dedup_record(Stream *stream, Slice producer, Slice token, StreamId id);

// Frees some of the records that no longer count: more than one addition can make.
void stream_dedup_expire(Stream *stream, int64_t now_ms);

// The record after `previous`, or with null the oldest; null at the end.
const StreamRecord *stream_dedup_next(const Stream *stream, const StreamRecord *previous);

typedef struct StreamDedupCounts {
    size_t producers, records;
} StreamDedupCounts;

StreamDedupCounts stream_dedup_count(const Stream *stream, int64_t now_ms); // O(records).
