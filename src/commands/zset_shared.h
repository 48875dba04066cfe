// What the files of sorted-set and geo commands have in common.
#pragma once
#include "commands/handler.h"
#include "types/zset.h"

// For reading: the sorted set that an argument names, which is empty if the key is missing.
[[nodiscard]] static inline bool arg_zset(Call *call, size_t index, ZSet *zset) {
    const Key *key = arg_key_to_read(call, index);
    if (!key_allows(call, key, TYPE_ZSET)) return false;
    zset->root = key_exists(key) ? key->value.root : nullptr;
    return true;
}

// For changing: null if the key is missing.
[[nodiscard]] static inline bool key_zset(Call *call, Key *key, ZSet **zset) {
    return key_object(call, key, TYPE_ZSET, (void **)zset);
}

// How a list of members is replied.
typedef enum {
    LISTING_MEMBERS,
    LISTING_FLAT,  // Members and scores in turn.
    LISTING_PAIRS, // An array for each member and its score.
} Listing;

static inline Listing listing_for(const Call *call, bool with_scores) {
    return !with_scores ? LISTING_MEMBERS : call->out.resp3 ? LISTING_PAIRS : LISTING_FLAT;
}

// To be followed by `count` times reply_scored.
static inline Replied reply_listing(Call *call, Listing listing, size_t count) {
    return reply_array(call, listing == LISTING_FLAT ? 2 * count : count);
}

static inline Replied reply_scored(Call *call, Listing listing, const Scored *item) {
    if (listing == LISTING_PAIRS) reply_array(call, 2);
    reply_bulk(call, item->member);
    return listing == LISTING_MEMBERS ? REPLIED : reply_double(call, item->score);
}

// Members that are next to each other, and the direction to take them in.
typedef struct ZSpan {
    size_t first, count; // `first` is the lowest rank in either direction.
    bool reverse;
} ZSpan;

// Sends reply_scored for each member of the span.
Replied reply_span_members(Call *call, Listing listing, const ZSet *zset, ZSpan span);

// Ends a handler by making the key in an argument a sorted set of these members, or deleting it if
// there are none. They are distinct and in order, and may borrow from the key's old value.
Replied store_scored(Call *call, size_t destination, const Scored *items, size_t count,
                     const char *event);
Result scored_result(size_t destination, const Scored *items, size_t count, const char *event);

typedef struct ZAddOptions {
    bool only_new, only_existing, only_greater, only_less, counts_changes, increments;
} ZAddOptions;

// The arguments from `first` to the end, in groups of `group_size` that each end with a member.
typedef struct ZAddMembers {
    size_t first, group_size;
    bool (*parse_score)(Call *call, size_t group_start, double *score); // Or sends the error.
} ZAddMembers;

// Does what ZADD does to the key in argument 1. A bad score anywhere changes nothing.
Replied zadd_members(Call *call, ZAddOptions options, ZAddMembers members);
