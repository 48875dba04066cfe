// The hash commands that know nothing of deadlines; hash_deadlines.c has the others.
#include "base/decimal.h"
#include "commands/handler.h"
#include "commands/hash_key.h"
#include "commands/members.h"
#include "commands/picks.h"
#include "commands/scan.h"

#define COMMAND_GROUP "hash"

// ---- Writing

static bool set_pairs(Call *call, int64_t *added) {
    if (call->arg_count % 2) return reply_wrong_arity(call), false;
    Key *key;
    if (!arg_hash_key(call, &key)) return false;
    Hash *hash = hash_for_writing(call, key, (Fields){2, call->arg_count / 2 - 1, 2});
    *added = 0;
    for (size_t i = 2; i < call->arg_count; i += 2) {
        members_look_ahead(call, hash_value(*hash), i, 2);
        *added += hash_set(hash, arg(call, i), arg(call, i + 1), NEVER);
        hash_note_field(call, arg(call, i));
    }
    key_changed(call, key, NOTIFY_HASH, "hset");
    return true;
}

COMMAND(hset, .arity = -4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .member = 2, .since = "2.0.0",
        .syntax = "key <field value> ...",
        .summary = "Sets fields, drops their deadlines, and gives how many are new.");

static Replied cmd_hset(Call *call) {
    int64_t added;
    return set_pairs(call, &added) ? reply_int(call, added) : REPLIED;
}

COMMAND(hmset, .arity = -4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .member = 2, .since = "2.0.0",
        .syntax = "key <field value> ...", .replaced_by = "HSET",
        .summary = "Sets fields and drops their deadlines.");

static Replied cmd_hmset(Call *call) {
    int64_t added;
    return set_pairs(call, &added) ? reply_ok(call) : REPLIED;
}

// The one field of HSETNX, HINCRBY and HINCRBYFLOAT, found once to be read and then written.
typedef struct FieldUpdate {
    Key *key;
    Hash *hash;
    HashSlot slot;
} FieldUpdate;

static bool start_update(Call *call, FieldUpdate *update) {
    if (!arg_hash_key(call, &update->key)) return false;
    update->hash = hash_for_writing(call, update->key, (Fields){2, 1, 1});
    hash_find(update->hash, arg(call, 2), &update->slot);
    return true;
}

// The field keeps its deadline.
static void finish_update(Call *call, FieldUpdate *update, Value string, const char *event) {
    hash_store(update->hash, &update->slot, string);
    hash_note_field(call, arg(call, 2));
    key_changed(call, update->key, NOTIFY_HASH, event);
}

COMMAND(hsetnx, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_INSERT)}, .member = 2, .since = "2.0.0",
        .syntax = "key field value", .summary = "Sets a field unless it exists.");

static Replied cmd_hsetnx(Call *call) {
    FieldUpdate update;
    if (!start_update(call, &update)) return REPLIED;
    if (update.slot.exists) return reply_int(call, 0);
    finish_update(call, &update, value_string(arg(call, 3)), "hset");
    return reply_int(call, 1);
}

COMMAND(hincrby, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .member = 2, .since = "2.0.0",
        .syntax = "key field increment",
        .summary = "Adds an integer to a field; a missing field is 0.");

static Replied cmd_hincrby(Call *call) {
    int64_t delta;
    FieldUpdate update;
    if (!arg_int64(call, 3, &delta) || !start_update(call, &update)) return REPLIED;
    Value old = update.slot.exists ? update.slot.field.value : value_integer(0);
    if (old.form != VALUE_INTEGER) return reply_error(call, "ERR hash value is not an integer");
    int64_t sum = old.integer;
    if (!add_int64(&sum, delta)) return reply_error(call, ERR_OVERFLOW);
    finish_update(call, &update, value_integer(sum), "hincrby");
    return reply_int(call, sum);
}

COMMAND(hincrbyfloat, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .member = 2, .since = "2.6.0",
        .syntax = "key field increment",
        .summary = "Adds a decimal number to a field; a missing field is 0.");

static Replied cmd_hincrbyfloat(Call *call) {
    Decimal delta, sum = {};
    if (!slice_to_decimal(arg(call, 3), &delta)) return reply_error(call, ERR_NOT_FLOAT);
    if (!decimal_is_finite(delta)) return reply_error(call, "ERR value is NaN or Infinity");
    FieldUpdate update;
    if (!start_update(call, &update)) return REPLIED;
    const Entry *old = &update.slot.field;
    if (update.slot.exists && !slice_to_decimal(value_bytes(old->value, &(Digits){}), &sum))
        return reply_error(call, "ERR hash value is not a float");
    sum = decimal_add(sum, delta);
    if (!decimal_is_finite(sum))
        return reply_error(call, "ERR increment would produce NaN or Infinity");

    // The journal gets the sum instead of the increment, since another server may round otherwise.
    DecimalText room;
    Slice text = slice_from_decimal(&room, sum), name = arg(call, 1), field = arg(call, 2);
    if (old->deadline_ms == NEVER) JOURNAL(call, SLICE("HSET"), name, field, text);
    else
        JOURNAL(call, SLICE("HSETEX"), name, SLICE("KEEPTTL"), SLICE("FIELDS"), SLICE("1"), field,
                text);
    finish_update(call, &update, value_string(text), "hincrbyfloat");
    return reply_bulk(call, text);
}

COMMAND(hdel, .arity = -3, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .member = 2, .since = "2.0.0",
        .syntax = "key field ...", .summary = "Deletes fields, and gives how many existed.");

static Replied cmd_hdel(Call *call) {
    Key *key;
    if (!arg_hash_key(call, &key)) return REPLIED;
    Hash *hash = hash_for_writing(call, key, (Fields){2, call->arg_count - 2, 1});
    int64_t removed = 0;
    for (size_t i = 2; i < call->arg_count; i++) {
        members_look_ahead(call, hash_value(*hash), i, 1);
        HashSlot slot;
        hash_find(hash, arg(call, i), &slot);
        if (!slot.exists) continue;
        hash_remove(hash, &slot);
        hash_note_field(call, arg(call, i));
        removed++;
    }
    if (removed) key_changed(call, key, NOTIFY_HASH, "hdel");
    return reply_int(call, removed);
}

// ---- Reading named fields

static bool get_field(const Call *call, const Hash *hash, size_t index, Entry *field) {
    return hash_get(hash, arg(call, index), hash_now_ms(call), field);
}

static Replied reply_value_of(Call *call, const Hash *hash, size_t index) {
    Entry field;
    return get_field(call, hash, index, &field) ? reply_string(call, field.value)
                                                : reply_null(call);
}

COMMAND(hget, .arity = 3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 2, .since = "2.0.0", .syntax = "key field",
        .summary = "Gives the value of a field.");

static Replied cmd_hget(Call *call) {
    Hash hash;
    return arg_hash(call, &hash) ? reply_value_of(call, &hash, 2) : REPLIED;
}

COMMAND(hmget, .arity = -3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 2, .since = "2.0.0", .syntax = "key field ...",
        .summary = "Gives the values of several fields.");

static Replied cmd_hmget(Call *call) {
    Hash hash;
    if (!arg_hash(call, &hash)) return REPLIED;
    reply_array(call, call->arg_count - 2);
    for (size_t i = 2; i < call->arg_count; i++) {
        members_look_ahead(call, hash_value(hash), i, 1);
        reply_value_of(call, &hash, i);
    }
    return REPLIED;
}

COMMAND(hexists, .arity = 3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RO)}, .member = 2, .since = "2.0.0", .syntax = "key field",
        .summary = "Tells whether a field exists.");

static Replied cmd_hexists(Call *call) {
    Hash hash;
    Entry field;
    return arg_hash(call, &hash) ? reply_int(call, get_field(call, &hash, 2, &field)) : REPLIED;
}

COMMAND(hstrlen, .arity = 3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RO)}, .member = 2, .since = "3.2.0", .syntax = "key field",
        .summary = "Gives the length of a field's value in bytes.");

static Replied cmd_hstrlen(Call *call) {
    Hash hash;
    Entry field;
    if (!arg_hash(call, &hash)) return REPLIED;
    if (!get_field(call, &hash, 2, &field)) return reply_int(call, 0);
    return reply_int(call, value_bytes(field.value, &(Digits){}).size);
}

// ---- Reading the whole hash

COMMAND(hlen, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RO)}, .since = "2.0.0", .syntax = "key",
        .summary = "Gives the number of fields.");

static Replied cmd_hlen(Call *call) {
    Hash hash;
    return arg_hash(call, &hash) ? reply_int(call, hash_count(&hash)) : REPLIED;
}

static size_t count_unexpired(const Hash *hash, int64_t now_ms) {
    size_t count = hash_count(hash);
    if (LIKELY(hash_due_ms(hash) >= now_ms)) return count;
    Entry field;
    for (TableWalk walk = table_walk(&hash->table); table_next(&walk, &field);)
        count -= hash_field_is_expired(&field, now_ms);
    return count;
}

constexpr int NAMES = 1 << 0;
constexpr int VALUES = 1 << 1;

static Replied reply_every_field(Call *call, unsigned parts) {
    Hash hash;
    if (!arg_hash(call, &hash) || call_is_heavy(call, hash_count(&hash))) return REPLIED;
    int64_t now_ms = hash_now_ms(call);
    size_t count = count_unexpired(&hash, now_ms);
    if (parts == (NAMES | VALUES)) reply_map(call, count);
    else reply_array(call, count);
    Entry field;
    for (TableWalk walk = table_walk(&hash.table); table_next(&walk, &field);) {
        if (hash_field_is_expired(&field, now_ms)) continue;
        if (parts & NAMES) reply_bulk(call, field.key);
        if (!(parts & VALUES)) continue;
        if (field.value.form == VALUE_HEAP && call_is_heavy_with(call, field.value.size)) break;
        reply_string(call, field.value);
    }
    return REPLIED;
}

COMMAND(hgetall, .arity = 2, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output_order",
        .may_be_heavy = true, .since = "2.0.0", .syntax = "key",
        .summary = "Gives every field with its value.");

static Replied cmd_hgetall(Call *call) { return reply_every_field(call, NAMES | VALUES); }

COMMAND(hkeys, .arity = 2, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output_order",
        .may_be_heavy = true, .since = "2.0.0", .syntax = "key",
        .summary = "Gives the name of every field.");

static Replied cmd_hkeys(Call *call) { return reply_every_field(call, NAMES); }

COMMAND(hvals, .arity = 2, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output_order",
        .may_be_heavy = true, .since = "2.0.0", .syntax = "key",
        .summary = "Gives the value of every field.");

static Replied cmd_hvals(Call *call) { return reply_every_field(call, VALUES); }

// ---- Random fields

typedef struct Picker {
    Call *call;
    Hash hash;
    bool with_values;
} Picker;

static void reply_picked(void *context, const Entry *field) {
    const Picker *picker = context;
    Call *call = picker->call;
    if (picker->with_values && call->out.resp3) reply_array(call, 2);
    reply_bulk(call, field->key);
    if (picker->with_values) reply_string(call, field->value);
}

static void reply_any(void *context) {
    const Picker *picker = context;
    Spot spot;
    Entry field;
    table_random(&picker->hash.table, &picker->call->executor->rng, &spot, &field);
    reply_picked(context, &field);
}

static Replied reply_picks(Call *call, Picker *picker, bool has_count, int64_t count) {
    size_t size = hash_count(&picker->hash),
           width = picker->with_values && !call->out.resp3 ? 2 : 1;
    if (size == 0) return has_count ? reply_array(call, 0) : reply_null(call);
    if (!has_count) return reply_any(picker), REPLIED;
    if (picks_are_heavy(call, count, size)) return REPLIED;
    if (count < 0) return reply_repeating_picks(call, -count, width, reply_any, picker);
    reply_array(call, MIN((size_t)count, size) * width);
    hash_sample(&picker->hash, &call->executor->rng, count, reply_picked, picker);
    return REPLIED;
}

COMMAND(hrandfield, .arity = -2, .flags = CMD_READONLY, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output", .may_be_heavy = true,
        .since = "6.2.0", .syntax = "key [count [WITHVALUES]]",
        .summary = "Picks fields at random: distinct ones, or any if the count is negative.");

static Replied cmd_hrandfield(Call *call) {
    Picker picker = {.call = call, .with_values = arg_is(call, 3, "WITHVALUES")};
    bool has_count = call->arg_count > 2;
    int64_t count = 1;
    if (has_count && !arg_pick_count(call, 2, &count)) return REPLIED;
    if (call->arg_count > (picker.with_values ? 4 : 3)) return reply_error(call, ERR_SYNTAX);
    if (picker.with_values && (count < -INT64_MAX / 2 || count > INT64_MAX / 2))
        return reply_error(call, "ERR value is out of range");
    Hash copy = {};
    if (!arg_unexpired_hash(call, &picker.hash, &copy)) return REPLIED;
    reply_picks(call, &picker, has_count, count);
    hash_free(&copy);
    return REPLIED;
}

// ---- Scanning

// Returns how many fields the bucket at the cursor has.
static size_t scan_bucket(Call *call, Scan *scan, const Hash *hash, uint32_t *cursor) {
    size_t met = 0;
    Entry field;
    for (TableWalk walk = table_scan(&hash->table, cursor); table_next(&walk, &field); met++) {
        if (hash_field_is_expired(&field, hash_now_ms(call)) || !scan_matches(scan, field.key))
            continue;
        scan_add(call, scan, field.key);
        if (!scan->no_values) scan_add(call, scan, value_bytes(field.value, &(Digits){}));
    }
    return met;
}

COMMAND(hscan, .arity = -3, .flags = CMD_READONLY, .acl = ACL_HASH, .keys = {KEY_AT(1, KEY_READS)},
        .tips = "nondeterministic_output", .may_be_heavy = true, .since = "2.8.0",
        .syntax = "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
        .summary = "Gives some fields with their values, and the cursor for the next call.");

static Replied cmd_hscan(Call *call) {
    Scan scan;
    Hash hash;
    if (!scan_parse_cursor(call, 2, &scan) || !arg_hash(call, &hash)) return REPLIED;
    if (hash_count(&hash) == 0) return scan_reply(call, &scan, 0);
    if (!scan_parse_options(call, 3, SCAN_MATCH | SCAN_NOVALUES, &scan)) return REPLIED;
    if (scan_is_heavy(call, &scan, hash_count(&hash))) return REPLIED;
    uint32_t cursor = (uint32_t)scan.cursor;
    size_t met = 0;
    do {
        met += scan_bucket(call, &scan, &hash, &cursor);
    } while (cursor && met < scan.count);
    return scan_reply(call, &scan, cursor);
}
