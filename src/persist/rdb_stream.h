// Streams in RDB, shared by the files that read and write their parts and by nothing else.
//
// A stream is its entries, its counters, its groups and, from RDB_STREAM_4 on, its records of
// idempotent additions. We write RDB_STREAM_3, the last that both Redis and Valkey load. The
// records then go into an extra, and released entries to a stand-in (rdb_stream_groups.c).
#pragma once
#include "persist/rdb_value.h"
#include "types/stream.h"

// An ID comes in two forms: two lengths, or 16 big-endian bytes.
constexpr size_t RDB_RAW_ID_SIZE = 16;

[[nodiscard]] bool rdb_read_stream_id(RdbReader *reader, StreamId *id);
void rdb_write_stream_id(RdbWriter *writer, StreamId id);
[[nodiscard]] bool rdb_read_raw_stream_id(RdbReader *reader, StreamId *id);
void rdb_write_raw_stream_id(RdbWriter *writer, StreamId id);

static inline StreamId stream_id_from_raw(Slice raw) {
    return stream_id(__builtin_bswap64(load_u64(raw.data)),
                     __builtin_bswap64(load_u64(raw.data + sizeof(uint64_t))));
}

[[nodiscard]] bool rdb_read_stream_entries(RdbReader *reader, Stream *stream);
void rdb_write_stream_entries(RdbWriter *writer, const Stream *stream);

[[nodiscard]] bool rdb_read_stream_groups(RdbReader *reader, RdbType type, Stream *stream);
void rdb_write_stream_groups(RdbWriter *writer, const Stream *stream);
