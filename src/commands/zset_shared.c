#include "commands/zset_shared.h"

#include <math.h>

Replied reply_span_members(Call *call, Listing listing, const ZSet *zset, ZSpan span) {
    if (span.count == 0) return REPLIED;
    ScoredCursor cursor = zset_at(zset, span.first + (span.reverse ? span.count : 0));
    Scored item;
    for (size_t left = span.count; left > 0; left--) {
        bool found = span.reverse ? zset_previous(&cursor, &item) : zset_next(&cursor, &item);
        ASSERT(found);
        reply_scored(call, listing, &item);
    }
    return REPLIED;
}

Result scored_result(size_t destination, const Scored *items, size_t count, const char *event) {
    Value value =
        count > 0 ? value_object(TYPE_ZSET, zset_from_sorted(items, count).root) : value_none();
    return (Result){.value = value,
                    .destination = destination,
                    .size = (int64_t)count,
                    .class = NOTIFY_ZSET,
                    .event = event};
}

Replied store_scored(Call *call, size_t destination, const Scored *items, size_t count,
                     const char *event) {
    return call_store(call, scored_result(destination, items, count, event));
}

typedef enum { ADD_SKIPPED, ADD_NOT_A_NUMBER, ADD_SAME, ADD_CHANGED, ADD_NEW } AddOutcome;

// An increment in `*score` becomes the sum.
static AddOutcome add_member(ZSet *zset, ZAddOptions options, Slice member, double *score) {
    ZSetLookup old;
    if (zset_find(zset, member, &old) ? options.only_new : options.only_existing)
        return ADD_SKIPPED;
    if (old.found) {
        if (options.increments) *score += old.score;
        if (isnan(*score)) return ADD_NOT_A_NUMBER;
        if (options.only_greater && *score <= old.score) return ADD_SKIPPED;
        if (options.only_less && *score >= old.score) return ADD_SKIPPED;
        if (*score == old.score) return ADD_SAME;
    }
    zset_put(zset, &old, *score);
    return old.found ? ADD_CHANGED : ADD_NEW;
}

static Replied reply_incremented(Call *call, AddOutcome outcome, double score) {
    if (outcome == ADD_NOT_A_NUMBER)
        return reply_error(call, "ERR resulting score is not a number (NaN)");
    return outcome == ADD_SKIPPED ? reply_null(call) : reply_double(call, score);
}

Replied zadd_members(Call *call, ZAddOptions options, ZAddMembers members) {
    size_t count = (call->arg_count - members.first) / members.group_size;
    buffer_clear(&call->executor->scratch);
    double *scores = (double *)buffer_reserve(&call->executor->scratch, count * sizeof *scores);
    for (size_t i = 0; i < count; i++)
        if (!members.parse_score(call, members.first + i * members.group_size, &scores[i]))
            return REPLIED;

    Key *key = arg_key(call, 1);
    ZSet *zset;
    if (!key_object_or_create(call, key, TYPE_ZSET, (void **)&zset)) return REPLIED;
    AddOutcome outcome = ADD_SKIPPED;
    int64_t added = 0, changed = 0;
    for (size_t i = 0; i < count; i++) {
        Slice member = arg(call, members.first + (i + 1) * members.group_size - 1);
        outcome = add_member(zset, options, member, &scores[i]);
        added += outcome == ADD_NEW;
        changed += outcome == ADD_NEW || outcome == ADD_CHANGED;
    }
    if (changed > 0) key_changed(call, key, NOTIFY_ZSET, options.increments ? "zincr" : "zadd");
    if (options.increments) return reply_incremented(call, outcome, scores[0]);
    return reply_int(call, options.counts_changes ? changed : added);
}
