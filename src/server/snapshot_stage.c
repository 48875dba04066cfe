#include "server/snapshot_stage.h"

#include "base/check.h"
#include "script/functions_rdb.h"

SnapshotStage snapshot_stage_start(Executor *executor, int64_t now_ms) {
    return (SnapshotStage){.executor = executor, .now_ms = now_ms, .keys = key_stage_new(executor)};
}

void snapshot_stage_free(SnapshotStage *stage) {
    key_stage_free(stage->keys);
    VECTOR_EACH (&stage->libraries, text) buffer_free(text);
    vector_free(&stage->libraries);
}

static void take_key(SnapshotStage *stage, const RdbRecord *record, RdbReader *reader) {
    uint32_t database_count = stage->executor->engine->store->database_count;
    if (record->db >= database_count) {
        rdb_fail(reader, "it is in database %llu, and the setting `databases` is %u",
                 (unsigned long long)record->db, database_count);
    } else if (record->entry.deadline_ms < stage->now_ms) {
        stage->expired_count++;
    } else if (!stage->drops_keys) {
        key_stage_add(stage->keys, (uint32_t)record->db, &record->entry);
        stage->key_count++;
        return;
    }
    value_free(record->entry.value);
}

static void take_library(SnapshotStage *stage, Slice text, RdbReader *reader) {
    if (!functions_try_library(stage->executor, text, reader)) return;
    Buffer copy = {};
    buffer_append(&copy, text);
    vector_push(&stage->libraries, copy);
}

void snapshot_stage_take(SnapshotStage *stage, const RdbRecord *record, RdbReader *reader) {
    if (LIKELY(record->kind == RDB_RECORD_KEY)) take_key(stage, record, reader);
    else if (record->kind == RDB_RECORD_FUNCTION) take_library(stage, record->text, reader);
}

void snapshot_stage_install(SnapshotStage *stage, RdbReader *reader) {
    ASSERT(!stage->drops_keys);
    functions_forget(stage->executor);
    VECTOR_EACH (&stage->libraries, text)
        if (!functions_read_library(stage->executor, buffer_slice(text), reader)) return;
    Buffer repeated = {};
    if (!key_stage_store(stage->keys, &repeated))
        rdb_fail(reader, "key \"%.*s\" is there twice", SLICE_PRINT(buffer_slice(&repeated)));
    buffer_free(&repeated);
}
