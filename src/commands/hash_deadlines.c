// The hash commands with a FIELDS clause, which read and change the deadlines of fields.
#include "commands/handler.h"
#include "commands/hash_options.h"

#define COMMAND_GROUP "hash"
#define FIELDS_SYNTAX "FIELDS numfields field ..."

// What the commands answer for each field.
typedef enum {
    FIELD_MISSING = -2,
    FIELD_HAS_NO_DEADLINE = -1,
    FIELD_FAILS_CONDITION = 0,
    FIELD_CHANGED = 1,
    FIELD_DELETED = 2,
} FieldResult;

// ---- Reading deadlines

static Replied reply_deadlines(Call *call, DeadlineKind kind) {
    Hash hash;
    Fields fields;
    if (!arg_hash(call, &hash) || !args_only_fields(call, &fields)) return REPLIED;
    int64_t base_ms = deadline_is_relative(kind) ? call->now_ms : 0;
    int64_t unit_ms = deadline_unit_ms(kind);
    reply_array(call, fields.count);
    for (size_t i = 0; i < fields.count; i++) {
        Entry field;
        if (!hash_get(&hash, arg(call, field_index(fields, i)), hash_now_ms(call), &field))
            reply_int(call, FIELD_MISSING);
        else if (field.deadline_ms == NEVER) reply_int(call, FIELD_HAS_NO_DEADLINE);
        else reply_int(call, (field.deadline_ms - base_ms + unit_ms - 1) / unit_ms);
    }
    return REPLIED;
}

COMMAND(httl, .arity = -5, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 4, .tips = "nondeterministic_output",
        .since = "7.4.0", .syntax = "key " FIELDS_SYNTAX,
        .summary = "Gives the seconds that fields have left, rounded up.");

static Replied cmd_httl(Call *call) { return reply_deadlines(call, DEADLINE_EX); }

COMMAND(hpttl, .arity = -5, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 4, .tips = "nondeterministic_output",
        .since = "7.4.0", .syntax = "key " FIELDS_SYNTAX,
        .summary = "Gives the milliseconds that fields have left.");

static Replied cmd_hpttl(Call *call) { return reply_deadlines(call, DEADLINE_PX); }

COMMAND(hexpiretime, .arity = -5, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 4, .since = "7.4.0",
        .syntax = "key " FIELDS_SYNTAX,
        .summary = "Gives the deadlines of fields in Unix seconds, rounded up.");

static Replied cmd_hexpiretime(Call *call) { return reply_deadlines(call, DEADLINE_EXAT); }

COMMAND(hpexpiretime, .arity = -5, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 4, .since = "7.4.0",
        .syntax = "key " FIELDS_SYNTAX,
        .summary = "Gives the deadlines of fields in Unix milliseconds.");

static Replied cmd_hpexpiretime(Call *call) { return reply_deadlines(call, DEADLINE_PXAT); }

// ---- Changing deadlines
//
// These commands all give their fields one deadline: NEVER to persist them, and a past one to
// delete them. They differ in what they answer.

// Journals `head` and then the FIELDS clause as it was sent.
static void journal_with_fields(Call *call, const Slice *head, size_t head_count, Fields fields) {
    size_t first = fields.first - 2, end = field_index(fields, fields.count);
    call_journal_begin(call, head_count + end - first);
    for (size_t i = 0; i < head_count; i++) call_journal_arg(call, head[i]);
    for (size_t i = first; i < end; i++) call_journal_arg(call, arg(call, i));
}

static void journal_deadline(Call *call, const FieldOptions *options) {
    if (options->deadline_ms == NEVER) {
        journal_with_fields(call, (Slice[]){SLICE("HPERSIST"), arg(call, 1)}, 2, options->fields);
        return;
    }
    Digits digits;
    const char *condition = deadline_condition_words[options->deadline_condition];
    Slice head[] = {SLICE("HPEXPIREAT"), arg(call, 1),
                    slice_from_int64(&digits, options->deadline_ms),
                    slice_of(condition ? condition : "")};
    journal_with_fields(call, head, condition ? 4 : 3, options->fields);
}

static bool deletes(const Call *call, const FieldOptions *options) {
    return options->always_deletes || call_is_past(call, options->deadline_ms);
}

static bool meets_condition(const FieldOptions *options, int64_t old_ms) {
    switch (options->deadline_condition) {
    case IF_NO_DEADLINE: return old_ms == NEVER;
    case IF_DEADLINE: return old_ms != NEVER;
    case IF_LATER: return options->deadline_ms > old_ms;
    case IF_EARLIER: return options->deadline_ms < old_ms;
    default: return true;
    }
}

static FieldResult change_field(Call *call, Hash *hash, HashSlot *slot,
                                const FieldOptions *options) {
    if (!slot->exists) return FIELD_MISSING;
    if (!meets_condition(options, slot->field.deadline_ms)) return FIELD_FAILS_CONDITION;
    if (deletes(call, options)) {
        JOURNAL(call, SLICE("HDEL"), arg(call, 1), slot->field.key);
        hash_note_field(call, slot->field.key);
        hash_remove(hash, slot);
        return FIELD_DELETED;
    }
    if (options->deadline_ms == NEVER && slot->field.deadline_ms == NEVER)
        return FIELD_HAS_NO_DEADLINE;
    hash_note_field(call, slot->field.key);
    hash_set_deadline(hash, slot, options->deadline_ms, deadline_is_relative(options->kind));
    return FIELD_CHANGED;
}

typedef enum { ANSWER_RESULTS, ANSWER_VALUES, ANSWER_NOTHING } Answer;

static Replied change_fields(Call *call, Key *key, const FieldOptions *options, Answer answer) {
    Fields fields = options->fields;
    Hash *hash = hash_for_writing(call, key, fields);
    bool changed = false;
    if (answer != ANSWER_NOTHING) reply_array(call, fields.count);
    for (size_t i = 0; i < fields.count; i++) {
        HashSlot slot;
        hash_find(hash, arg(call, field_index(fields, i)), &slot);
        if (answer == ANSWER_VALUES && slot.exists) reply_string(call, slot.field.value);
        if (answer == ANSWER_VALUES && !slot.exists) reply_null(call);
        if (options->kind == DEADLINE_NONE && !options->always_deletes) continue;
        FieldResult result = change_field(call, hash, &slot, options);
        if (answer == ANSWER_RESULTS) reply_int(call, result);
        changed |= result >= FIELD_CHANGED;
    }
    if (!changed) return REPLIED;
    if (deletes(call, options)) {
        key_changed(call, key, NOTIFY_HASH, "hdel");
    } else {
        journal_deadline(call, options);
        key_changed(call, key, NOTIFY_HASH, options->deadline_ms == NEVER ? "hpersist" : "hexpire");
    }
    return REPLIED;
}

static Replied expire_fields(Call *call, DeadlineKind kind) {
    Key *key;
    FieldOptions options;
    if (!arg_hash_key(call, &key) || !args_of_hexpire(call, kind, &options)) return REPLIED;
    return change_fields(call, key, &options, ANSWER_RESULTS);
}

COMMAND(hexpire, .arity = -6, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .member = 5, .since = "7.4.0",
        .syntax = "key seconds [<NX|XX|GT|LT>] " FIELDS_SYNTAX,
        .summary = "Has fields expire after so many seconds.");

static Replied cmd_hexpire(Call *call) { return expire_fields(call, DEADLINE_EX); }

COMMAND(hpexpire, .arity = -6, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .member = 5, .since = "7.4.0",
        .syntax = "key milliseconds [<NX|XX|GT|LT>] " FIELDS_SYNTAX,
        .summary = "Has fields expire after so many milliseconds.");

static Replied cmd_hpexpire(Call *call) { return expire_fields(call, DEADLINE_PX); }

COMMAND(hexpireat, .arity = -6, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .member = 5, .since = "7.4.0",
        .syntax = "key unix-time-seconds [<NX|XX|GT|LT>] " FIELDS_SYNTAX,
        .summary = "Has fields expire at a time in Unix seconds.");

static Replied cmd_hexpireat(Call *call) { return expire_fields(call, DEADLINE_EXAT); }

COMMAND(hpexpireat, .arity = -6, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .member = 5, .since = "7.4.0",
        .syntax = "key unix-time-milliseconds [<NX|XX|GT|LT>] " FIELDS_SYNTAX,
        .summary = "Has fields expire at a time in Unix milliseconds.");

static Replied cmd_hpexpireat(Call *call) { return expire_fields(call, DEADLINE_PXAT); }

COMMAND(hpersist, .arity = -5, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .member = 4, .since = "7.4.0",
        .syntax = "key " FIELDS_SYNTAX, .summary = "Drops the deadlines of fields.");

static Replied cmd_hpersist(Call *call) {
    Key *key;
    FieldOptions options = {.kind = DEADLINE_PERSIST, .deadline_ms = NEVER};
    if (!arg_hash_key(call, &key) || !args_only_fields(call, &options.fields)) return REPLIED;
    return change_fields(call, key, &options, ANSWER_RESULTS);
}

COMMAND(hgetdel, .arity = -5, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE)}, .member = 4, .since = "8.0.0",
        .syntax = "key " FIELDS_SYNTAX, .summary = "Gives the values of fields and deletes them.");

static Replied cmd_hgetdel(Call *call) {
    Key *key;
    FieldOptions options = {.always_deletes = true};
    if (!arg_hash_key(call, &key) || !args_only_fields(call, &options.fields)) return REPLIED;
    return change_fields(call, key, &options, ANSWER_VALUES);
}

COMMAND(hgetex, .arity = -5, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "8.0.0",
        .syntax = "key [<" DEADLINE_SYNTAX "|PERSIST>] " FIELDS_SYNTAX,
        .summary = "Gives the values of fields, and can set or drop their deadlines.");

static Replied cmd_hgetex(Call *call) {
    Key *key;
    FieldOptions options;
    if (!arg_hash_key(call, &key) || !args_of_hgetex(call, &options)) return REPLIED;
    return change_fields(call, key, &options, ANSWER_VALUES);
}

// ---- Setting values with deadlines

static bool fields_meet_condition(const Call *call, const Hash *hash, const FieldOptions *options) {
    if (options->field_condition == ANY_FIELDS) return true;
    for (size_t i = 0; i < options->fields.count; i++) {
        HashSlot slot;
        hash_find(hash, arg(call, field_index(options->fields, i)), &slot);
        if (slot.exists != (options->field_condition == ONLY_OLD_FIELDS)) return false;
    }
    return true;
}

static void note_fields(Call *call, Fields fields) {
    for (size_t i = 0; i < fields.count; i++)
        hash_note_field(call, arg(call, field_index(fields, i)));
}

static void set_fields(Call *call, Hash *hash, Fields fields, DeadlineKind kind,
                       int64_t deadline_ms) {
    for (size_t i = 0; i < fields.count; i++) {
        size_t index = field_index(fields, i);
        HashSlot slot;
        hash_find(hash, arg(call, index), &slot);
        if (kind != DEADLINE_KEEPTTL) {
            slot.field.deadline_ms = deadline_ms;
            slot.field.is_relative = deadline_is_relative(kind);
        }
        hash_store(hash, &slot, value_string(arg(call, index + 1)));
    }
}

COMMAND(hsetex, .arity = -6, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_HASH,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .since = "8.0.0",
        .syntax = "key [<FNX|FXX>] [<" DEADLINE_SYNTAX
                  "|KEEPTTL>] FIELDS numfields <field value> ...",
        .summary = "Sets fields with a deadline; FNX only if none exists, FXX only if all do.");

static Replied cmd_hsetex(Call *call) {
    Key *key;
    FieldOptions options;
    if (!args_of_hsetex(call, &options) || !arg_hash_key(call, &key)) return REPLIED;
    Hash *hash = hash_for_writing(call, key, options.fields);
    if (!fields_meet_condition(call, hash, &options)) return reply_int(call, 0);

    // With a deadline that has passed, the fields are set and then deleted, with both events.
    bool is_past = deletes(call, &options);
    set_fields(call, hash, options.fields, options.kind, is_past ? NEVER : options.deadline_ms);
    note_fields(call, options.fields);
    key_changed(call, key, NOTIFY_HASH, "hset");
    if (is_past) {
        change_fields(call, key, &options, ANSWER_NOTHING);
    } else if (deadline_has_time(options.kind)) {
        Digits digits;
        Slice head[] = {SLICE("HSETEX"), arg(call, 1), SLICE("PXAT"),
                        slice_from_int64(&digits, options.deadline_ms)};
        journal_with_fields(call, head, COUNT_OF(head), options.fields);
        note_fields(call, options.fields);
        key_notify(call, key, NOTIFY_HASH, "hexpire");
    } else { // Valkey takes the options only before FIELDS.
        Slice head[] = {SLICE("HSETEX"), arg(call, 1), SLICE("KEEPTTL")};
        journal_with_fields(call, head, options.kind == DEADLINE_KEEPTTL ? 3 : 2, options.fields);
    }
    return reply_int(call, 1);
}
