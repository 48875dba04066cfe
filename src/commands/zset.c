// Sorted sets: commands about single members. Ranges, pops and algebra have files of their own.
#include "commands/zset_shared.h"

#define COMMAND_GROUP "sorted-set"

// Returns the index of the first argument that is no option.
static size_t parse_add_options(const Call *call, ZAddOptions *options) {
    for (size_t at = 2;; at++) {
        if (arg_is(call, at, "nx")) options->only_new = true;
        else if (arg_is(call, at, "xx")) options->only_existing = true;
        else if (arg_is(call, at, "gt")) options->only_greater = true;
        else if (arg_is(call, at, "lt")) options->only_less = true;
        else if (arg_is(call, at, "ch")) options->counts_changes = true;
        else if (arg_is(call, at, "incr")) options->increments = true;
        else return at;
    }
}

static Replied add(Call *call, ZAddOptions options) {
    size_t first = parse_add_options(call, &options), left = call->arg_count - first;
    if (left == 0 || left % 2 != 0) return reply_error(call, ERR_SYNTAX);
    if (options.only_new && options.only_existing)
        return reply_error(call, "ERR XX and NX options at the same time are not compatible");
    if (options.only_new + options.only_greater + options.only_less > 1)
        return reply_error(call,
                           "ERR GT, LT, and/or NX options at the same time are not compatible");
    if (options.increments && left > 2)
        return reply_error(call, "ERR INCR option supports a single increment-element pair");
    return zadd_members(call, options, (ZAddMembers){first, 2, arg_double});
}

COMMAND(zadd, .arity = -4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .member = 3, .since = "1.2.0",
        .syntax = "key [<NX|XX>] [<GT|LT>] [CH] [INCR] <score member> ...",
        .summary = "Adds members to a sorted set, or changes their scores.");

static Replied cmd_zadd(Call *call) { return add(call, (ZAddOptions){}); }

COMMAND(zincrby, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .member = 3, .since = "1.2.0",
        .syntax = "key increment member",
        .summary = "Adds a number to a member's score; a missing member starts at 0.");

static Replied cmd_zincrby(Call *call) { return add(call, (ZAddOptions){.increments = true}); }

COMMAND(zrem, .arity = -3, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .member = 2, .since = "1.2.0",
        .syntax = "key member ...", .summary = "Removes members from a sorted set.");

static Replied cmd_zrem(Call *call) {
    Key *key = arg_key(call, 1);
    ZSet *zset;
    if (!key_zset(call, key, &zset)) return REPLIED;
    int64_t removed = 0;
    for (size_t i = 2; zset && i < call->arg_count; i++) removed += zset_delete(zset, arg(call, i));
    if (removed > 0) key_changed(call, key, NOTIFY_ZSET, "zrem");
    return reply_int(call, removed);
}

COMMAND(zcard, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_RO)}, .since = "1.2.0", .syntax = "key",
        .summary = "Counts the members of a sorted set.");

static Replied cmd_zcard(Call *call) {
    ZSet zset;
    if (!arg_zset(call, 1, &zset)) return REPLIED;
    return reply_int(call, (int64_t)zset_count(&zset));
}

static Replied reply_score_of(Call *call, const ZSet *zset, Slice member) {
    double score;
    return zset_score(zset, member, &score) ? reply_double(call, score) : reply_null(call);
}

COMMAND(zscore, .arity = 3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 2, .since = "1.2.0", .syntax = "key member",
        .summary = "Gives the score of a member.");

static Replied cmd_zscore(Call *call) {
    ZSet zset;
    if (!arg_zset(call, 1, &zset)) return REPLIED;
    return reply_score_of(call, &zset, arg(call, 2));
}

COMMAND(zmscore, .arity = -3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 2, .since = "6.2.0", .syntax = "key member ...",
        .summary = "Gives the scores of several members.");

static Replied cmd_zmscore(Call *call) {
    ZSet zset;
    if (!arg_zset(call, 1, &zset)) return REPLIED;
    reply_array(call, call->arg_count - 2);
    for (size_t i = 2; i < call->arg_count; i++) reply_score_of(call, &zset, arg(call, i));
    return REPLIED;
}

static Replied reply_rank(Call *call, bool reverse) {
    bool with_score = call->arg_count == 4;
    if (call->arg_count > 4) return reply_wrong_arity(call);
    if (with_score && !arg_is(call, 3, "withscore")) return reply_error(call, ERR_SYNTAX);
    ZSet zset;
    ZSetLookup lookup;
    if (!arg_zset(call, 1, &zset)) return REPLIED;
    if (!zset_find(&zset, arg(call, 2), &lookup))
        return with_score ? reply_null_array(call) : reply_null(call);

    size_t rank = zset_rank(&lookup.cursor);
    if (with_score) reply_array(call, 2);
    reply_int(call, (int64_t)(reverse ? zset_count(&zset) - 1 - rank : rank));
    return with_score ? reply_double(call, lookup.score) : REPLIED;
}

COMMAND(zrank, .arity = -3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 2, .since = "2.0.0",
        .syntax = "key member [WITHSCORE]",
        .summary = "Gives a member's position, counted from the lowest score.");

static Replied cmd_zrank(Call *call) { return reply_rank(call, false); }

COMMAND(zrevrank, .arity = -3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .member = 2, .since = "2.0.0",
        .syntax = "key member [WITHSCORE]",
        .summary = "Gives a member's position, counted from the highest score.");

static Replied cmd_zrevrank(Call *call) { return reply_rank(call, true); }
