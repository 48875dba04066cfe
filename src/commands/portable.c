#include "commands/portable.h"

#include "commands/handler.h"
#include "persist/rdb.h"
#include "persist/rdb_payload.h"

// A hash with field deadlines has no form that both Redis and Valkey read.
static bool journal_value(Call *call, Slice name, Value value, int64_t deadline_ms) {
    Buffer payload = {};
    rdb_payload_write(value, &payload);
    bool is_portable = rdb_payload_version(buffer_slice(&payload)) == RDB_VERSION_PORTABLE;
    if (is_portable)
        JOURNAL(call, SLICE("RESTORE"), name,
                slice_from_int64(&(Digits){}, deadline_ms == NEVER ? 0 : deadline_ms),
                buffer_slice(&payload), SLICE("REPLACE"), SLICE("ABSTTL"));
    buffer_free(&payload);
    return is_portable;
}

static Replied journal_and_store(Call *call, const Result *result) {
    if (!call->executor->engine->has_fed_valkey) return call_store(call, *result);
    Key *key = arg_key(call, result->destination); // An expiry is journalled first.
    if (result->value.form != VALUE_NONE) journal_value(call, key->name, result->value, NEVER);
    else if (key_exists(key)) JOURNAL(call, SLICE("DEL"), key->name);
    return call_store(call, *result);
}

Replied call_store_for_valkey(Call *call, Result result) {
    return call_finish(call, journal_and_store, result);
}

bool journal_payload_anew(Call *call, const Key *key, Slice payload) {
    const Engine *engine = call->executor->engine;
    unsigned version = rdb_payload_version(payload);
    bool is_needed = version == RDB_VERSION_VALKEY
                         ? engine->has_fed_redis
                         : engine->has_fed_valkey && version > RDB_VERSION_PORTABLE;
    return is_needed && journal_value(call, key->name, key->value, key->deadline_ms);
}
