// Sorted sets: taking members from either end, at once or after waiting for some.
#include "commands/multi_pop.h"
#include "commands/zset_shared.h"

#define COMMAND_GROUP "sorted-set"

typedef struct Pop {
    bool highest;
    int64_t count;
    Listing listing;
} Pop;

static ZSpan span_to_pop(const ZSet *zset, Pop pop) {
    size_t count = MIN((size_t)pop.count, zset_count(zset));
    return (ZSpan){pop.highest ? zset_count(zset) - count : 0, count, pop.highest};
}

// Replies the members, whose array the caller has begun, and removes them.
static Replied pop_span(Call *call, Key *key, ZSet *zset, Listing listing, ZSpan span) {
    if (span.count == 0) return REPLIED;
    reply_span_members(call, listing, zset, span);
    ScoredCursor cursor = zset_at(zset, span.first);
    zset_remove(zset, &cursor, span.count);
    key_changed(call, key, NOTIFY_ZSET, span.reverse ? "zpopmax" : "zpopmin");
    return REPLIED;
}

static Replied pop_from_key(Call *call, bool highest) {
    if (call->arg_count > 3) return reply_error(call, ERR_SYNTAX);
    Pop pop = {highest, 1, LISTING_FLAT};
    if (call->arg_count == 3) {
        if (!arg_count(call, 2, &pop.count)) return REPLIED;
        pop.listing = listing_for(call, true);
    }
    Key *key = arg_key(call, 1);
    ZSet *zset;
    if (!key_zset(call, key, &zset)) return REPLIED;
    ZSpan span = zset ? span_to_pop(zset, pop) : (ZSpan){};
    reply_listing(call, pop.listing, span.count);
    return pop_span(call, key, zset, pop.listing, span);
}

// The reply names the key. A flat listing, which has one member, shares its array with the name.
static Replied pop_naming_key(Call *call, Key *key, ZSet *zset, Pop pop) {
    ZSpan span = span_to_pop(zset, pop);
    Slice command = pop.highest ? SLICE("ZPOPMAX") : SLICE("ZPOPMIN");
    reply_array(call, pop.listing == LISTING_FLAT ? 3 : 2);
    reply_bulk(call, key->name);
    if (pop.listing == LISTING_FLAT) {
        JOURNAL(call, command, key->name);
    } else {
        reply_listing(call, pop.listing, span.count);
        Digits digits;
        JOURNAL(call, command, key->name, slice_from_uint64(&digits, span.count));
    }
    return pop_span(call, key, zset, pop.listing, span);
}

// Pops from the first of the keys that exists. If none does, a blocking command waits.
static Replied pop_from_first(Call *call, BlockOn on, Pop pop) {
    for (size_t i = on.first_key; i < on.first_key + on.key_count; i++) {
        Key *key = arg_key(call, i);
        ZSet *zset;
        if (!key_zset(call, key, &zset)) return REPLIED;
        if (zset) return pop_naming_key(call, key, zset, pop);
    }
    on.type = TYPE_ZSET;
    return call->flags & CMD_BLOCKING ? call_block(call, on) : reply_null_array(call);
}

static Replied pop_or_wait(Call *call, bool highest) {
    BlockOn on = {.first_key = 1, .key_count = call->arg_count - 2};
    if (!arg_timeout_seconds(call, call->arg_count - 1, &on.timeout_ms)) return REPLIED;
    return pop_from_first(call, on, (Pop){highest, 1, LISTING_FLAT});
}

static Replied pop_many(Call *call) {
    MultiPop asked;
    if (!multi_pop_parse(call, "min", "max", &asked)) return REPLIED;
    return pop_from_first(call, asked.on, (Pop){asked.from_back, asked.count, LISTING_PAIRS});
}

COMMAND(zpopmin, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_POPPED)}, .since = "5.0.0", .syntax = "key [count]",
        .summary = "Removes and gives the members with the lowest scores.");

static Replied cmd_zpopmin(Call *call) { return pop_from_key(call, false); }

COMMAND(zpopmax, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_POPPED)}, .since = "5.0.0", .syntax = "key [count]",
        .summary = "Removes and gives the members with the highest scores.");

static Replied cmd_zpopmax(Call *call) { return pop_from_key(call, true); }

COMMAND(bzpopmin, .arity = -3, .flags = CMD_WRITE | CMD_BLOCKING | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEYS_RANGE(1, -2, 1, KEY_POPPED)}, .since = "5.0.0", .syntax = "key ... timeout",
        .summary = "Pops the lowest member of the first sorted set that has one, or waits.");

static Replied cmd_bzpopmin(Call *call) { return pop_or_wait(call, false); }

COMMAND(bzpopmax, .arity = -3, .flags = CMD_WRITE | CMD_BLOCKING | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEYS_RANGE(1, -2, 1, KEY_POPPED)}, .since = "5.0.0", .syntax = "key ... timeout",
        .summary = "Pops the highest member of the first sorted set that has one, or waits.");

static Replied cmd_bzpopmax(Call *call) { return pop_or_wait(call, true); }

COMMAND(zmpop, .arity = -4, .flags = CMD_WRITE, .acl = ACL_SORTEDSET,
        .keys = {KEYS_COUNTED(1, 1, KEY_POPPED)}, .since = "7.0.0",
        .syntax = "numkeys key ... <MIN|MAX> [COUNT count]",
        .summary = "Pops members from the first sorted set that has any.");

static Replied cmd_zmpop(Call *call) { return pop_many(call); }

COMMAND(bzmpop, .arity = -5, .flags = CMD_WRITE | CMD_BLOCKING, .acl = ACL_SORTEDSET,
        .keys = {KEYS_COUNTED(2, 1, KEY_POPPED)}, .since = "7.0.0",
        .syntax = "timeout numkeys key ... <MIN|MAX> [COUNT count]",
        .summary = "Pops members from the first sorted set that has any, or waits.");

static Replied cmd_bzmpop(Call *call) { return pop_many(call); }
