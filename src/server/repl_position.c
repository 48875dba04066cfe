#include "server/repl_position.h"

#include <ctype.h>

#include "base/number.h"
#include "base/rng.h"
#include "persist/rdb_file.h"
#include "persist/rdb_output.h"

HistoryId history_id_draw() {
    HistoryId id = {};
    entropy_fill_hex(id.text, HISTORY_ID_SIZE);
    return id;
}

bool history_id_parse(Slice text, HistoryId *id) {
    if (text.size != HISTORY_ID_SIZE) return false;
    for (size_t i = 0; i < text.size; i++)
        if (!isxdigit((unsigned char)text.data[i])) return false;
    *id = (HistoryId){};
    memcpy(id->text, text.data, text.size);
    return true;
}

void position_write(RdbWriter *writer, const StreamPosition *position) {
    rdb_write_field(writer, POSITION_DB_FIELD, slice_from_int64(&(Digits){}, position->db));
    rdb_write_field(writer, "repl-id", slice_of(position->id.text));
    rdb_write_field(writer, "repl-offset", slice_from_int64(&(Digits){}, position->offset));
}

StreamPosition position_read(Slice snapshot) {
    HistoryId id = {};
    int64_t offset = -1, db = -1;
    bool is_sound = true;
    RdbFile file = rdb_file_open(snapshot);
    for (RdbRecord field; rdb_file_next_field(&file, &field);) {
        if (slice_is(field.name, "repl-id")) is_sound &= history_id_parse(field.text, &id);
        if (slice_is(field.name, "repl-offset")) is_sound &= slice_to_int64(field.text, &offset);
        if (slice_is(field.name, POSITION_DB_FIELD)) is_sound &= slice_to_int64(field.text, &db);
    }
    rdb_file_close(&file);
    is_sound &= offset >= 0 && offset <= INT64_MAX / 2 && db >= 0 && db <= INT32_MAX;
    return is_sound ? (StreamPosition){id, offset, (uint32_t)db} : (StreamPosition){};
}
