// A place in a replication stream, as snapshots record it in the fields that Redis uses.
#pragma once
#include "persist/rdb_writer.h"

constexpr int HISTORY_ID_SIZE = 40;

#define POSITION_DB_FIELD "repl-stream-db"

// Names one history of the data. It is empty if there is none.
typedef struct HistoryId {
    char text[HISTORY_ID_SIZE + 1];
} HistoryId;

typedef struct StreamPosition {
    HistoryId id;
    int64_t offset;
    uint32_t db; // The one that the stream has selected there.
} StreamPosition;

HistoryId history_id_draw();
[[nodiscard]] bool history_id_parse(Slice text, HistoryId *id);

void position_write(RdbWriter *writer, const StreamPosition *position);
StreamPosition position_read(Slice snapshot); // Zeroed if the snapshot has none.
