// Sorted sets: members picked at random, or a few at a time.
#include "base/real.h"
#include "commands/picks.h"
#include "commands/scan.h"
#include "commands/zset_shared.h"
#include "containers/draw.h"

#define COMMAND_GROUP "sorted-set"

typedef struct Picker {
    Call *call;
    ZSet zset;
    Listing listing;
} Picker;

static size_t random_rank(const Picker *picker) {
    return rng_below(&picker->call->executor->rng, zset_count(&picker->zset));
}

static void reply_member_at(const Picker *picker, size_t rank) {
    reply_span_members(picker->call, picker->listing, &picker->zset, (ZSpan){rank, 1, false});
}

static void reply_any_member(void *picker) { reply_member_at(picker, random_rank(picker)); }

static Replied reply_distinct_members(const Picker *picker, size_t count) {
    Draw draw = draw_new(&picker->call->executor->rng, count, zset_count(&picker->zset));
    reply_listing(picker->call, picker->listing, draw.wanted);
    if (draw_suits_walk(&draw)) {
        Scored item;
        for (ScoredCursor at = zset_at(&picker->zset, 0); draw.wanted && zset_next(&at, &item);)
            if (draw_takes_next(&draw)) reply_scored(picker->call, picker->listing, &item);
    }
    while (draw.wanted > 0) {
        size_t rank = random_rank(picker);
        if (draw_takes_pick(&draw, (int64_t)rank)) reply_member_at(picker, rank);
    }
    draw_free(&draw);
    return REPLIED;
}

static Replied pick_many(Call *call) {
    int64_t count;
    if (!arg_pick_count(call, 2, &count)) return REPLIED;
    bool with_scores = arg_is(call, 3, "withscores");
    if (call->arg_count > (with_scores ? 4 : 3)) return reply_error(call, ERR_SYNTAX);
    if (with_scores && (count < -INT64_MAX / 2 || count > INT64_MAX / 2))
        return reply_error(call, "ERR value is out of range");

    Picker picker = {.call = call, .listing = listing_for(call, with_scores)};
    if (!arg_zset(call, 1, &picker.zset)) return REPLIED;
    if (zset_count(&picker.zset) == 0) return reply_array(call, 0);
    if (picks_are_heavy(call, count, zset_count(&picker.zset))) return REPLIED;
    if (count >= 0) return reply_distinct_members(&picker, (size_t)count);
    size_t width = picker.listing == LISTING_FLAT ? 2 : 1;
    return reply_repeating_picks(call, (size_t)-count, width, reply_any_member, &picker);
}

COMMAND(zrandmember, .arity = -2, .flags = CMD_READONLY, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output", .may_be_heavy = true,
        .since = "6.2.0", .syntax = "key [count [WITHSCORES]]",
        .summary = "Picks members at random; with a negative count they may repeat.");

static Replied cmd_zrandmember(Call *call) {
    if (call->arg_count > 2) return pick_many(call);
    Picker picker = {.call = call, .listing = LISTING_MEMBERS};
    if (!arg_zset(call, 1, &picker.zset)) return REPLIED;
    if (zset_count(&picker.zset) == 0) return reply_null(call);
    reply_any_member(&picker);
    return REPLIED;
}

typedef struct ZScan {
    Call *call;
    Scan scan;
    size_t visited;
} ZScan;

// The score is text in RESP3 too.
static void visit_member(void *context, const Scored *item) {
    ZScan *zscan = context;
    zscan->visited++;
    if (!scan_matches(&zscan->scan, item->member)) return;
    scan_add(zscan->call, &zscan->scan, item->member);
    scan_add(zscan->call, &zscan->scan, slice_from_double(&(Digits){}, item->score));
}

COMMAND(zscan, .arity = -3, .flags = CMD_READONLY, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .tips = "nondeterministic_output", .may_be_heavy = true,
        .since = "2.8.0", .syntax = "key cursor [MATCH pattern] [COUNT count]",
        .summary = "Gives some members with their scores, and a cursor to go on from.");

static Replied cmd_zscan(Call *call) {
    ZScan zscan = {.call = call};
    ZSet zset;
    if (!scan_parse_cursor(call, 2, &zscan.scan) || !arg_zset(call, 1, &zset)) return REPLIED;
    if (zset_count(&zset) == 0) return scan_reply(call, &zscan.scan, 0);
    if (!scan_parse_options(call, 3, SCAN_MATCH, &zscan.scan)) return REPLIED;
    if (scan_is_heavy(call, &zscan.scan, zset_count(&zset))) return REPLIED;
    uint32_t cursor = (uint32_t)zscan.scan.cursor;
    do zset_scan(&zset, &cursor, visit_member, &zscan);
    while (cursor != 0 && zscan.visited < zscan.scan.count);
    return scan_reply(call, &zscan.scan, cursor);
}
