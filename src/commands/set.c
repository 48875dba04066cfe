// The commands on the members of a set; set_algebra.c has those that combine sets.
#include "commands/handler.h"
#include "commands/members.h"
#include "commands/picks.h"
#include "commands/scan.h"
#include "commands/set_key.h"

#define COMMAND_GROUP "set"

// ---- Writing

COMMAND(sadd, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_RW | KEY_INSERT)}, .member = 2, .since = "1.0.0",
        .syntax = "key member ...", .summary = "Adds members, and gives how many are new.");

static Replied cmd_sadd(Call *call) {
    Key *key = arg_key(call, 1);
    Set *set;
    if (!key_set_or_create(call, key, &set)) return REPLIED;
    int64_t added = 0;
    for (size_t i = 2; i < call->arg_count; i++) {
        members_look_ahead(call, set_value(*set), i, 1);
        added += set_add(set, arg(call, i));
    }
    if (added) key_changed(call, key, NOTIFY_SET, "sadd");
    return reply_int(call, added);
}

COMMAND(srem, .arity = -3, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .member = 2, .since = "1.0.0",
        .syntax = "key member ...", .summary = "Removes members, and gives how many were there.");

static Replied cmd_srem(Call *call) {
    Key *key = arg_key(call, 1);
    Set *set;
    if (!key_set(call, key, &set)) return REPLIED;
    int64_t removed = 0;
    for (size_t i = 2; set && i < call->arg_count; i++) {
        members_look_ahead(call, set_value(*set), i, 1);
        removed += set_remove(set, arg(call, i));
    }
    if (removed) key_changed(call, key, NOTIFY_SET, "srem");
    return reply_int(call, removed);
}

COMMAND(smove, .arity = 4, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE), KEY_AT(2, KEY_RW | KEY_INSERT)},
        .member = 3, .since = "1.0.0", .syntax = "source destination member",
        .summary = "Moves a member from one set to another.");

static Replied cmd_smove(Call *call) {
    Key *source_key = arg_key(call, 1), *destination_key = arg_key(call, 2);
    Slice member = arg(call, 3);
    Set *source, *destination;
    if (!key_set(call, source_key, &source)) return REPLIED;
    if (!source) return reply_int(call, 0);
    if (!key_set_or_create(call, destination_key, &destination)) return REPLIED;
    if (source == destination) return reply_int(call, set_contains(source, member));
    if (!set_remove(source, member)) return reply_int(call, 0);

    bool is_new = set_add(destination, member);
    key_changed(call, source_key, NOTIFY_SET, "srem");
    if (is_new) key_changed(call, destination_key, NOTIFY_SET, "sadd");
    return reply_int(call, 1);
}

// ---- Reading

COMMAND(scard, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_RO)}, .since = "1.0.0", .syntax = "key",
        .summary = "Gives the number of members.");

static Replied cmd_scard(Call *call) {
    Set set;
    return arg_set(call, 1, &set) ? reply_int(call, set_count(&set)) : REPLIED;
}

COMMAND(sismember, .arity = 3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_RO)}, .member = 2, .since = "1.0.0", .syntax = "key member",
        .summary = "Tells whether a string is a member.");

static Replied cmd_sismember(Call *call) {
    Set set;
    return arg_set(call, 1, &set) ? reply_int(call, set_contains(&set, arg(call, 2))) : REPLIED;
}

COMMAND(smismember, .arity = -3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 2, .since = "6.2.0", .syntax = "key member ...",
        .summary = "Tells of each string whether it is a member.");

static Replied cmd_smismember(Call *call) {
    Set set;
    if (!arg_set(call, 1, &set)) return REPLIED;
    reply_array(call, call->arg_count - 2);
    for (size_t i = 2; i < call->arg_count; i++) {
        members_look_ahead(call, set_value(set), i, 1);
        reply_int(call, set_contains(&set, arg(call, i)));
    }
    return REPLIED;
}

COMMAND(smembers, .arity = 2, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output_order",
        .may_be_heavy = true, .since = "1.0.0", .syntax = "key", .summary = "Gives every member.");

static Replied cmd_smembers(Call *call) {
    Set set;
    if (!arg_set(call, 1, &set) || call_is_heavy(call, set_count(&set))) return REPLIED;
    return reply_members(call, &set);
}

// ---- Random members

typedef struct Picker {
    Call *call;
    Set set;
} Picker;

static void reply_picked(void *call, Slice member) { reply_bulk(call, member); }

static void reply_any(void *context) {
    const Picker *picker = context;
    reply_bulk(picker->call, set_random(&picker->set, &picker->call->executor->rng, &(Digits){}));
}

COMMAND(srandmember, .arity = -2, .flags = CMD_READONLY, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output", .may_be_heavy = true,
        .since = "1.0.0", .syntax = "key [count]",
        .summary = "Picks members at random: distinct ones, or any if the count is negative.");

static Replied cmd_srandmember(Call *call) {
    if (call->arg_count > 3) return reply_error(call, ERR_SYNTAX);
    Picker picker = {.call = call};
    bool has_count = call->arg_count == 3;
    int64_t count = 1;
    if (has_count && !arg_pick_count(call, 2, &count)) return REPLIED;
    if (!arg_set(call, 1, &picker.set)) return REPLIED;

    size_t size = set_count(&picker.set);
    if (size == 0) return has_count ? reply_array(call, 0) : reply_null(call);
    if (!has_count) return reply_any(&picker), REPLIED;
    if (picks_are_heavy(call, count, size)) return REPLIED;
    if (count < 0) return reply_repeating_picks(call, -count, 1, reply_any, &picker);
    reply_array(call, MIN((size_t)count, size));
    set_sample(&picker.set, &call->executor->rng, count, reply_picked, call);
    return REPLIED;
}

static void pop_members(Call *call, Set *set, size_t count) {
    call_journal_begin(call, 2 + count);
    call_journal_arg(call, SLICE("SREM"));
    call_journal_arg(call, arg(call, 1));
    for (; count > 0; count--) {
        Digits digits;
        Slice member = set_random(set, &call->executor->rng, &digits);
        reply_bulk(call, member);
        call_journal_arg(call, member);
        set_remove(set, member);
    }
}

COMMAND(spop, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE)}, .tips = "nondeterministic_output",
        .since = "1.0.0", .syntax = "key [count]",
        .summary = "Removes members at random and gives them.");

static Replied cmd_spop(Call *call) {
    if (call->arg_count > 3) return reply_error(call, ERR_SYNTAX);
    bool has_count = call->arg_count == 3;
    int64_t count = 1;
    if (has_count && !arg_count(call, 2, &count)) return REPLIED;
    Key *key = arg_key(call, 1);
    Set *set;
    if (!key_set(call, key, &set)) return REPLIED;
    if (!set || count == 0) return has_count ? reply_set(call, 0) : reply_null(call);

    if (has_count && (size_t)count >= set_count(set)) {
        reply_members(call, set);
        JOURNAL(call, SLICE("DEL"), key->name);
        key_update(call, key, set_value((Set){}));
    } else {
        if (has_count) reply_set(call, count);
        pop_members(call, set, count);
    }
    key_changed(call, key, NOTIFY_SET, "spop");
    return REPLIED;
}

// ---- Scanning

typedef struct Scanner {
    Call *call;
    Scan scan;
} Scanner;

static void add_if_matching(void *context, Slice member) {
    Scanner *scanner = context;
    if (scan_matches(&scanner->scan, member)) scan_add(scanner->call, &scanner->scan, member);
}

COMMAND(sscan, .arity = -3, .flags = CMD_READONLY, .acl = ACL_SET, .keys = {KEY_AT(1, KEY_READS)},
        .tips = "nondeterministic_output", .may_be_heavy = true, .since = "2.8.0",
        .syntax = "key cursor [MATCH pattern] [COUNT count]",
        .summary = "Gives some members, and the cursor for the next call.");

static Replied cmd_sscan(Call *call) {
    Scanner scanner = {.call = call};
    Scan *scan = &scanner.scan;
    Set set;
    if (!scan_parse_cursor(call, 2, scan) || !arg_set(call, 1, &set)) return REPLIED;
    if (set_count(&set) == 0) return scan_reply(call, scan, 0);
    if (!scan_parse_options(call, 3, SCAN_MATCH, scan)) return REPLIED;
    if (scan_is_heavy(call, scan, set_count(&set))) return REPLIED;
    uint64_t cursor = set_scan(&set, scan->cursor, scan->count, add_if_matching, &scanner);
    return scan_reply(call, scan, cursor);
}
