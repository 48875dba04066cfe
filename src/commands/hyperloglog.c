// HyperLogLog sketches.
#include "types/hyperloglog.h"

#include "base/setting.h"
#include "commands/handler.h"

#define COMMAND_GROUP "hyperloglog"

#define ERR_DAMAGED "INVALIDOBJ Corrupted HLL object detected"

SETTING(sparse_max, .name = "hll-sparse-max-bytes", .kind = SETTING_BYTES, .initial = "3000",
        .max = INT64_MAX,
        .summary = "The size past which a HyperLogLog takes its dense form, of 12 kB.");

static size_t sparse_max_bytes() { return (size_t)setting_number(&sparse_max); }

// A missing key is an empty sketch.
static bool key_sketch(Call *call, Key *key, Slice *sketch) {
    if (!key_string(call, key, sketch)) return false;
    if (!key_exists(key)) *sketch = hll_empty();
    return hll_has_header(*sketch) ||
           refuse(call, "WRONGTYPE Key is not a valid HyperLogLog string value.");
}

// A sparse sketch changes its size and may turn out to be damaged, so it is changed in a copy.
static Buffer *copy_to_scratch(Call *call, Slice sketch) {
    Buffer *copy = &call->executor->scratch;
    buffer_clear(copy);
    buffer_append(copy, sketch);
    return copy;
}

static HllChange add_to_dense(Call *call, Key *key, Slice sketch) {
    char *bytes = nullptr;
    for (size_t i = 2; i < call->arg_count; i++) {
        HllMark mark = hll_mark(arg(call, i));
        if (hll_dense_has(sketch, mark)) continue;
        if (!bytes) sketch.data = bytes = key_string_edit(call, key, 0);
        hll_dense_set(bytes, mark);
    }
    return bytes ? HLL_CHANGED : HLL_UNCHANGED;
}

static HllChange add_to_sparse(Call *call, Key *key, Slice sketch) {
    Buffer *copy = copy_to_scratch(call, sketch);
    bool changed = !key_exists(key);
    for (size_t i = 2; i < call->arg_count; i++) {
        HllChange change = hll_add(copy, hll_mark(arg(call, i)), sparse_max_bytes());
        if (change == HLL_DAMAGED) return HLL_DAMAGED;
        changed |= change == HLL_CHANGED;
    }
    if (changed) key_update(call, key, value_string(buffer_slice(copy)));
    return changed ? HLL_CHANGED : HLL_UNCHANGED;
}

COMMAND(pfadd, .arity = -2, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_HYPERLOGLOG,
        .keys = {KEY_AT(1, KEY_RW | KEY_INSERT)}, .since = "2.8.9", .syntax = "key [element ...]",
        .summary = "Adds elements to a HyperLogLog, and tells whether that changed it.");

static Replied cmd_pfadd(Call *call) {
    Key *key = arg_key(call, 1);
    Slice sketch;
    if (!key_sketch(call, key, &sketch)) return REPLIED;
    HllChange change =
        hll_is_dense(sketch) ? add_to_dense(call, key, sketch) : add_to_sparse(call, key, sketch);
    if (change == HLL_DAMAGED) return reply_error(call, ERR_DAMAGED);
    if (change == HLL_CHANGED) key_changed(call, key, NOTIFY_STRING, "pfadd");
    return reply_int(call, change == HLL_CHANGED);
}

// Unites the sketches that the arguments name.
static bool unite_all(Call *call, HllRegisters *registers, bool *any_dense) {
    *any_dense = false;
    for (size_t i = 1; i < call->arg_count; i++) {
        Slice sketch;
        if (!key_sketch(call, arg_key_to_read(call, i), &sketch)) return false;
        if (!hll_unite(registers, sketch)) return refuse(call, ERR_DAMAGED);
        *any_dense |= hll_is_dense(sketch);
    }
    return true;
}

// The sketch means the same afterwards, so watchers are not told. GET does show the difference,
// which is why it is journalled. It is not worth waiting for a snapshot, or undoing.
static void cache_estimate(Call *call, Key *key, int64_t estimate) {
    if (key->value.form != VALUE_PACKED && key->value.form != VALUE_HEAP) return;
    if (call->executor->rollback) return;
    if (!store_prepare_change(call->executor->access, key->db, key->name, key->hash)) return;
    hll_cache_estimate(key->value.data, estimate);
    call_journal_aside(call, key->db, call->args, call->arg_count);
}

static Replied count_one(Call *call) {
    Key *key = arg_key(call, 1);
    Slice sketch;
    int64_t estimate;
    if (!key_exists(key)) return reply_int(call, 0);
    if (!key_sketch(call, key, &sketch)) return REPLIED;
    if (hll_cached_estimate(sketch, &estimate)) return reply_int(call, estimate);

    HllRegisters registers = {};
    if (!hll_unite(&registers, sketch)) return reply_error(call, ERR_DAMAGED);
    estimate = hll_estimate(&registers);
    cache_estimate(call, key, estimate);
    return reply_int(call, estimate);
}

COMMAND(pfcount, .arity = -2, .flags = CMD_READONLY | CMD_MAY_REPLICATE, .acl = ACL_HYPERLOGLOG,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_RW | KEY_ACCESS)}, .since = "2.8.9", .syntax = "key ...",
        .summary = "Estimates how many distinct elements some HyperLogLogs have been given.");

static Replied cmd_pfcount(Call *call) {
    if (call->arg_count == 2) return count_one(call);
    HllRegisters registers = {};
    if (!unite_all(call, &registers, &(bool){})) return REPLIED;
    return reply_int(call, hll_estimate(&registers));
}

COMMAND(pfmerge, .arity = -2, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_HYPERLOGLOG,
        .keys = {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_INSERT), KEYS_RANGE(2, -1, 1, KEY_READS)},
        .since = "2.8.9", .syntax = "destkey [sourcekey ...]",
        .summary = "Adds the elements of some HyperLogLogs to another.");

static Replied cmd_pfmerge(Call *call) {
    HllRegisters registers = {};
    bool any_dense;
    Slice sketch;
    Key *key = arg_key(call, 1);
    if (!unite_all(call, &registers, &any_dense) || !key_sketch(call, key, &sketch)) return REPLIED;

    if (hll_is_dense(sketch)) {
        hll_write_dense(key_string_edit(call, key, 0), &registers);
    } else {
        Buffer *copy = copy_to_scratch(call, sketch);
        if (any_dense) hll_replace_with_dense(copy, &registers);
        else hll_add_all(copy, &registers, sparse_max_bytes());
        key_update(call, key, value_string(buffer_slice(copy)));
    }
    key_changed(call, key, NOTIFY_STRING, "pfadd");
    return reply_ok(call);
}
