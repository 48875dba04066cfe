// The ID of a stream entry: a time in milliseconds and a sequence number, written "ms-seq".
// It is one 128-bit integer, so IDs compare with `<` and the next one is `id + 1`.
#pragma once
#include "base/slice.h"
#include "containers/wide_tree.h"

typedef Wide StreamId;

#define STREAM_ID_MAX WIDE_MAX

static inline StreamId stream_id(uint64_t ms, uint64_t seq) { return wide_of(ms, seq); }
static inline uint64_t stream_id_ms(StreamId id) { return wide_high(id); }
static inline uint64_t stream_id_seq(StreamId id) { return wide_low(id); }

typedef struct StreamIdText {
    char text[48];
} StreamIdText;

// The result points into `text`.
Slice slice_from_stream_id(StreamIdText *text, StreamId id);

// Accepts "ms-seq", or "ms" alone, which stands for "ms-missing_seq".
bool slice_to_stream_id(Slice text, uint64_t missing_seq, StreamId *id);
