// DUMP and RESTORE.
#include "commands/arrival.h"
#include "commands/deadline.h"
#include "commands/handler.h"
#include "commands/portable.h"
#include "persist/rdb_payload.h"
#include "store/usage.h"

#define COMMAND_GROUP "generic"

COMMAND(dump, .arity = 2, .flags = CMD_READONLY, .acl = ACL_KEYSPACE,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output", .may_be_heavy = true,
        .since = "2.6.0", .syntax = "key",
        .summary = "Gives a key's value in the form that RESTORE takes.");

static Replied cmd_dump(Call *call) {
    const Key *key = arg_key(call, 1);
    if (!key_exists(key)) return reply_null(call);
    if (call_is_heavy_value(call, key->value)) return REPLIED;
    Buffer *payload = &call->executor->scratch;
    payload->size = 0;
    rdb_payload_write(key->value, payload);
    return reply_bulk(call, buffer_slice(payload));
}

typedef struct RestoreOptions {
    bool replaces, is_absolute;
    int64_t idle_s, frequency; // -1 if not given.
} RestoreOptions;

static bool parse_restore_options(Call *call, RestoreOptions *options) {
    *options = (RestoreOptions){.idle_s = -1, .frequency = -1};
    for (size_t i = 4; i < call->arg_count; i++) {
        bool has_value = i + 1 < call->arg_count;
        if (arg_is(call, i, "replace")) {
            options->replaces = true;
        } else if (arg_is(call, i, "absttl")) {
            options->is_absolute = true;
        } else if (arg_is(call, i, "idletime") && has_value && options->frequency < 0) {
            if (!arg_int64(call, ++i, &options->idle_s)) return false;
            if (options->idle_s < 0)
                return refuse(call, "ERR Invalid IDLETIME value, must be >= 0");
        } else if (arg_is(call, i, "freq") && has_value && options->idle_s < 0) {
            if (!arg_int64(call, ++i, &options->frequency)) return false;
            if (options->frequency < 0 || options->frequency > UINT8_MAX)
                return refuse(call, "ERR Invalid FREQ value, must be >= 0 and <= 255");
        } else {
            return refuse(call, ERR_SYNTAX);
        }
    }
    return true;
}

static bool parse_deadline(Call *call, bool is_absolute, int64_t *deadline_ms) {
    if (!arg_int64(call, 2, deadline_ms)) return false;
    if (*deadline_ms < 0) return refuse(call, "ERR Invalid TTL value, must be >= 0");
    if (*deadline_ms == 0) *deadline_ms = NEVER;
    else if (!is_absolute && !add_int64(deadline_ms, call->now_ms))
        return refuse(call, "ERR invalid expire time in 'restore' command");
    return true;
}

static bool parse_payload(Call *call, char room[VALUE_PACKED_MAX], Value *value) {
    PayloadStatus status = rdb_payload_read(arg(call, 3), room, value);
    if (status == PAYLOAD_BAD_FOOTER)
        return refuse(call, "ERR DUMP payload version or checksum are wrong");
    return status == PAYLOAD_OK || refuse(call, "ERR Bad data format");
}

// Of IDLETIME and FREQ, only the one that the policy goes by counts.
static void restore_usage(Call *call, Key *key, const RestoreOptions *options) {
    bool by_frequency = usage_counts_frequency();
    if ((by_frequency ? options->frequency : options->idle_s) < 0) return;
    store_refresh(call->executor->access, key);
    usage_store(&key->spot,
                by_frequency ? usage_stamp_of_frequency((uint8_t)options->frequency, call->now_ms)
                             : usage_stamp_of_idle(options->idle_s, call->now_ms));
}

#define RESTORE_ROW                                                                        \
    .arity = -4, .acl = ACL_KEYSPACE | ACL_DANGEROUS, .keys = {KEY_AT(1, KEY_OVERWRITES)}, \
    .may_be_heavy = true,                                                                  \
    .syntax = "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]"

COMMAND(restore, RESTORE_ROW, .flags = CMD_WRITE | CMD_DENYOOM, .since = "2.6.0",
        .summary = "Creates a key from what DUMP gave, here or on Redis or Valkey.");

static bool check_request(Call *call, RestoreOptions *options, int64_t *deadline_ms) {
    if (!parse_restore_options(call, options)) return false;
    if (key_exists(arg_key(call, 1)) && !options->replaces)
        return refuse(call, "BUSYKEY Target key name already exists.");
    return parse_deadline(call, options->is_absolute, deadline_ms);
}

// It checks again, since the key and the time may have changed while a helper read the payload.
static Replied place_value(Call *call, const Result *result) {
    Value value = result->value;
    Key *key = arg_key(call, 1);
    RestoreOptions options;
    int64_t deadline_ms;
    if (!check_request(call, &options, &deadline_ms)) {
        store_discard(call->executor->access, key, value);
        return REPLIED;
    }
    if (call_is_past(call, deadline_ms)) {
        store_discard(call->executor->access, key, value);
        if (key_exists(key)) key_delete_as_del(call, key);
        return reply_ok(call);
    }
    arrival_notify(call, key_receive(call, key, value, deadline_ms, !options.is_absolute),
                   "restore");
    restore_usage(call, key, &options);
    store_refresh(call->executor->access, key);
    if (!journal_payload_anew(call, key, arg(call, 3)) && deadline_ms != NEVER &&
        !options.is_absolute)
        JOURNAL(call, SLICE("RESTORE"), key->name, slice_from_int64(&(Digits){}, deadline_ms),
                arg(call, 3), SLICE("REPLACE"), SLICE("ABSTTL"));
    return reply_ok(call);
}

static Replied cmd_restore(Call *call) {
    constexpr int BYTES_PER_WORK_TO_READ = 8;
    char room[VALUE_PACKED_MAX];
    Value value;
    if (!check_request(call, &(RestoreOptions){}, &(int64_t){}) ||
        call_is_heavy(call, arg(call, 3).size / BYTES_PER_WORK_TO_READ) ||
        !parse_payload(call, room, &value))
        return REPLIED;
    return call_finish(call, place_value, (Result){.value = value});
}

COMMAND_ROW(restore_asking, RESTORE_ROW, .name = "restore-asking", .run = cmd_restore,
            .flags = CMD_WRITE | CMD_DENYOOM | CMD_ASKING, .since = "3.0.0",
            .summary = "RESTORE, as a node of a Redis cluster sends it.");
