// Sorted sets: reading, counting, storing and removing ranges. A range of any kind is first turned
// into ranks, so an offset or a count costs O(log n) however large it is.
#include "base/real.h"
#include "commands/zset_shared.h"

#define COMMAND_GROUP "sorted-set"

typedef enum { BY_RANK, BY_SCORE, BY_MEMBER } RangeKind;

typedef struct Range {
    RangeKind kind;
    bool reverse;
    int64_t start, stop; // By rank: counted in the range's direction, or from its end if negative.
    Bound low, high;     // Otherwise.
} Range;

// A bound that includes its value lies before it at the low end, and after it at the high end.
static bool parse_score_bound(Slice text, bool is_high, Bound *bound) {
    bool excludes = slice_starts_with(text, SLICE("("));
    double score;
    if (!slice_to_double_loosely(slice_from(text, excludes), &score)) return false;
    *bound = bound_at_score(score, is_high != excludes);
    return true;
}

static bool parse_member_bound(Slice text, bool is_high, Bound *bound) {
    bool excludes = slice_starts_with(text, SLICE("("));
    if (excludes || slice_starts_with(text, SLICE("[")))
        *bound = bound_at_member(slice_from(text, 1), is_high != excludes);
    else if (slice_is(text, "-") || slice_is(text, "+")) *bound = bound_at_edge(*text.data == '+');
    else return false;
    return true;
}

// Reads arguments `at` and `at + 1` into a range whose kind and direction are set.
static bool arg_range(Call *call, size_t at, Range *range) {
    if (range->kind == BY_RANK)
        return arg_int64(call, at, &range->start) && arg_int64(call, at + 1, &range->stop);
    Slice low = arg(call, at + range->reverse), high = arg(call, at + !range->reverse);
    bool by_score = range->kind == BY_SCORE;
    bool (*parse)(Slice, bool, Bound *) = by_score ? parse_score_bound : parse_member_bound;
    if (parse(low, false, &range->low) && parse(high, true, &range->high)) return true;
    return refuse(call, by_score ? "ERR min or max is not a float"
                                 : "ERR min or max not valid string range item");
}

static size_t rank_at(const ZSet *zset, const Bound *bound) {
    ScoredCursor cursor = zset_seek(zset, bound);
    return zset_rank(&cursor);
}

// Of a span's members in its direction, skips `offset` and keeps at most `count`.
static ZSpan narrow(ZSpan span, size_t offset, size_t count) {
    offset = MIN(offset, span.count);
    count = MIN(count, span.count - offset);
    span.first += span.reverse ? span.count - offset - count : offset;
    span.count = count;
    return span;
}

static ZSpan span_of(const ZSet *zset, const Range *range) {
    if (range->kind != BY_RANK) {
        size_t first = rank_at(zset, &range->low), end = rank_at(zset, &range->high);
        return (ZSpan){first, end > first ? end - first : 0, range->reverse};
    }
    int64_t count = (int64_t)zset_count(zset);
    int64_t start = range->start < 0 ? MAX(range->start + count, 0) : range->start;
    int64_t stop = range->stop < 0 ? range->stop + count : range->stop;
    ZSpan all = {0, (size_t)count, range->reverse};
    return narrow(all, (size_t)start, stop < start ? 0 : (size_t)(stop - start) + 1);
}

// What ZRANGE or one of its relatives asks for.
typedef struct Query {
    Range range;
    bool stores;     // Then the destination comes before the source.
    bool has_choice; // Whether options may set the range's kind and direction.
    bool with_scores;
    int64_t offset, count; // LIMIT's. A negative count is no limit; a negative offset skips all.
} Query;

static bool parse_query_options(Call *call, size_t at, Query *query) {
    Range *range = &query->range;
    for (; at < call->arg_count; at++) {
        bool may_set_kind = query->has_choice && range->kind == BY_RANK;
        if (arg_is(call, at, "withscores") && !query->stores) {
            query->with_scores = true;
        } else if (arg_is(call, at, "limit") && at + 2 < call->arg_count) {
            if (!arg_int64(call, ++at, &query->offset)) return false;
            if (!arg_int64(call, ++at, &query->count)) return false;
        } else if (arg_is(call, at, "rev") && query->has_choice && !range->reverse) {
            range->reverse = true;
        } else if (arg_is(call, at, "byscore") && may_set_kind) {
            range->kind = BY_SCORE;
        } else if (arg_is(call, at, "bylex") && may_set_kind) {
            range->kind = BY_MEMBER;
        } else {
            return refuse(call, ERR_SYNTAX);
        }
    }
    if (query->count != -1 && range->kind == BY_RANK)
        return refuse(call, "ERR syntax error, LIMIT is only supported in combination with either "
                            "BYSCORE or BYLEX");
    if (query->with_scores && range->kind == BY_MEMBER)
        return refuse(call, "ERR syntax error, WITHSCORES not supported in combination with BYLEX");
    return true;
}

static Replied store_span(Call *call, const ZSet *zset, ZSpan span) {
    Scored *items = mem_alloc(span.count * sizeof *items);
    ScoredCursor cursor = zset_at(zset, span.first);
    for (size_t i = 0; i < span.count; i++) zset_next(&cursor, &items[i]);
    store_scored(call, 1, items, span.count, "zrangestore");
    mem_free(items);
    return REPLIED;
}

static Replied run_query(Call *call, Query query) {
    size_t source = query.stores ? 2 : 1;
    query.count = -1;
    ZSet zset;
    if (!parse_query_options(call, source + 3, &query)) return REPLIED;
    if (!arg_range(call, source + 1, &query.range)) return REPLIED;
    if (!arg_zset(call, source, &zset)) return REPLIED;

    ZSpan span = span_of(&zset, &query.range);
    if (query.range.kind != BY_RANK) span = narrow(span, (size_t)query.offset, (size_t)query.count);
    size_t work_each = query.stores ? WORK_TO_SORT / 2 : 1 + query.with_scores;
    if (call_is_heavy(call, work_each * span.count)) return REPLIED;
    if (query.stores) return store_span(call, &zset, span);
    Listing listing = listing_for(call, query.with_scores);
    reply_listing(call, listing, span.count);
    return reply_span_members(call, listing, &zset, span);
}

static Replied run_fixed_query(Call *call, RangeKind kind, bool reverse) {
    return run_query(call, (Query){.range = {.kind = kind, .reverse = reverse}});
}

static Replied count_range(Call *call, RangeKind kind) {
    Range range = {.kind = kind};
    ZSet zset;
    if (!arg_range(call, 2, &range) || !arg_zset(call, 1, &zset)) return REPLIED;
    return reply_int(call, (int64_t)span_of(&zset, &range).count);
}

static void remove_span(ZSet *zset, ZSpan span) {
    ScoredCursor cursor = zset_at(zset, span.first);
    zset_remove(zset, &cursor, span.count);
}

// Removing a member takes about as long as packing four anew.
static ZSet copy_without(const ZSet *zset, ZSpan span) {
    constexpr size_t KEPT_PER_REMOVED_MAX = 4;
    size_t count = zset_count(zset) - span.count;
    if (count > KEPT_PER_REMOVED_MAX * span.count) {
        ZSet rest = zset_copy(zset);
        remove_span(&rest, span);
        return rest;
    }
    Scored *items = mem_alloc((count + 1) * sizeof *items);
    ScoredCursor cursor = zset_at(zset, 0);
    for (size_t i = 0; i < count; i++) {
        if (i == span.first) cursor = zset_at(zset, span.first + span.count);
        zset_next(&cursor, &items[i]);
    }
    ZSet rest = zset_from_sorted(items, count);
    mem_free(items);
    return rest;
}

static Replied keep_rest(Call *call, const Result *rest) {
    Key *key = arg_key(call, 1);
    key_update(call, key, rest->value);
    key_changed(call, key, NOTIFY_ZSET, rest->event);
    return reply_int(call, rest->size);
}

// A helper has to copy the whole set, which is not worth it for a small part of that.
static bool removal_is_heavy(Call *call, const ZSet *zset, ZSpan span) {
    constexpr int PART_MIN = 16;
    return span.count >= zset_count(zset) / PART_MIN &&
           call_is_heavy_edit(call, WORK_TO_LOOK_UP * span.count);
}

static Replied remove_range(Call *call, RangeKind kind, const char *event) {
    Range range = {.kind = kind};
    if (!arg_range(call, 2, &range)) return REPLIED;
    Key *key = arg_key(call, 1);
    ZSet *zset;
    if (!key_zset(call, key, &zset)) return REPLIED;
    ZSpan span = zset ? span_of(zset, &range) : (ZSpan){};
    if (span.count == 0) return reply_int(call, 0);
    if (removal_is_heavy(call, zset, span)) return REPLIED;
    if (call_is_on_helper(call)) {
        ZSet rest = copy_without(zset, span);
        return call_finish(call, keep_rest,
                           (Result){.value = value_object(TYPE_ZSET, rest.root),
                                    .size = (int64_t)span.count,
                                    .event = event});
    }
    remove_span(zset, span);
    key_changed(call, key, NOTIFY_ZSET, event);
    return reply_int(call, (int64_t)span.count);
}

COMMAND(zrange, .arity = -4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "1.2.0",
        .syntax = "key start stop [<BYSCORE|BYLEX>] [REV] [LIMIT offset count] [WITHSCORES]",
        .summary = "Lists the members in a range of ranks, scores or names.");

static Replied cmd_zrange(Call *call) { return run_query(call, (Query){.has_choice = true}); }

COMMAND(zrangestore, .arity = -5, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_OVERWRITES), KEY_AT(2, KEY_READS)}, .may_be_heavy = true,
        .since = "6.2.0", .syntax = "dst src min max [<BYSCORE|BYLEX>] [REV] [LIMIT offset count]",
        .summary = "Copies the members in a range to another key.");

static Replied cmd_zrangestore(Call *call) {
    return run_query(call, (Query){.has_choice = true, .stores = true});
}

COMMAND(zrevrange, .arity = -4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "1.2.0",
        .syntax = "key start stop [WITHSCORES]", .replaced_by = "ZRANGE with REV",
        .summary = "Lists the members in a range of ranks, from the highest score.");

static Replied cmd_zrevrange(Call *call) { return run_fixed_query(call, BY_RANK, true); }

COMMAND(zrangebyscore, .arity = -4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "1.0.5",
        .syntax = "key min max [WITHSCORES] [LIMIT offset count]",
        .replaced_by = "ZRANGE with BYSCORE", .summary = "Lists the members in a range of scores.");

static Replied cmd_zrangebyscore(Call *call) { return run_fixed_query(call, BY_SCORE, false); }

COMMAND(zrevrangebyscore, .arity = -4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "2.2.0",
        .syntax = "key max min [WITHSCORES] [LIMIT offset count]",
        .replaced_by = "ZRANGE with REV and BYSCORE",
        .summary = "Lists the members in a range of scores, from the highest.");

static Replied cmd_zrevrangebyscore(Call *call) { return run_fixed_query(call, BY_SCORE, true); }

COMMAND(zrangebylex, .arity = -4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "2.8.9",
        .syntax = "key min max [LIMIT offset count]", .replaced_by = "ZRANGE with BYLEX",
        .summary = "Lists the members in a range of names, where all scores are equal.");

static Replied cmd_zrangebylex(Call *call) { return run_fixed_query(call, BY_MEMBER, false); }

COMMAND(zrevrangebylex, .arity = -4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "2.8.9",
        .syntax = "key max min [LIMIT offset count]", .replaced_by = "ZRANGE with REV and BYLEX",
        .summary = "Lists the members in a range of names, from the last.");

static Replied cmd_zrevrangebylex(Call *call) { return run_fixed_query(call, BY_MEMBER, true); }

COMMAND(zcount, .arity = 4, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "2.0.0", .syntax = "key min max",
        .summary = "Counts the members in a range of scores.");

static Replied cmd_zcount(Call *call) { return count_range(call, BY_SCORE); }

COMMAND(zlexcount, .arity = 4, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "2.8.9", .syntax = "key min max",
        .summary = "Counts the members in a range of names, where all scores are equal.");

static Replied cmd_zlexcount(Call *call) { return count_range(call, BY_MEMBER); }

COMMAND(zremrangebyrank, .arity = 4, .flags = CMD_WRITE, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .since = "2.0.0", .syntax = "key start stop",
        .summary = "Removes the members in a range of ranks.");

static Replied cmd_zremrangebyrank(Call *call) {
    return remove_range(call, BY_RANK, "zremrangebyrank");
}

COMMAND(zremrangebyscore, .arity = 4, .flags = CMD_WRITE, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .since = "1.2.0", .syntax = "key min max",
        .summary = "Removes the members in a range of scores.");

static Replied cmd_zremrangebyscore(Call *call) {
    return remove_range(call, BY_SCORE, "zremrangebyscore");
}

COMMAND(zremrangebylex, .arity = 4, .flags = CMD_WRITE, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .since = "2.8.9", .syntax = "key min max",
        .summary = "Removes the members in a range of names, where all scores are equal.");

static Replied cmd_zremrangebylex(Call *call) {
    return remove_range(call, BY_MEMBER, "zremrangebylex");
}
