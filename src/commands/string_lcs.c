// LCS.
#include "commands/handler.h"
#include "commands/limits.h"
#include "types/lcs.h"

#define COMMAND_GROUP "string"

typedef struct LcsOptions {
    bool only_length, indexes, with_match_length;
    int64_t match_length_min;
} LcsOptions;

static bool parse_options(Call *call, LcsOptions *options) {
    *options = (LcsOptions){};
    for (size_t i = 3; i < call->arg_count; i++) {
        if (arg_is(call, i, "len")) options->only_length = true;
        else if (arg_is(call, i, "idx")) options->indexes = true;
        else if (arg_is(call, i, "withmatchlen")) options->with_match_length = true;
        else if (!arg_is(call, i, "minmatchlen") || ++i == call->arg_count)
            return refuse(call, ERR_SYNTAX);
        else if (!arg_int64(call, i, &options->match_length_min)) return false;
    }
    if (!options->only_length || !options->indexes) return true;
    return refuse(call, "ERR If you want both the length and indexes, please just use IDX.");
}

// The limit is Redis's, whose table has four bytes for each pair of positions.
static bool check_sizes(Call *call, Slice left, Slice right) {
    if (left.size + 1 <= (size_t)limit_bulk_bytes() / 4 / (right.size + 1)) return true;
    return refuse(call,
                  "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
}

static void reply_span(Call *call, size_t start, size_t size) {
    reply_array(call, 2);
    reply_int(call, (int64_t)start);
    reply_int(call, (int64_t)(start + size - 1));
}

static void reply_indexes(Call *call, const Lcs *lcs, const LcsOptions *options) {
    reply_map(call, 2);
    reply_text(call, "matches");
    size_t mark = reply_mark(call), count = 0;
    VECTOR_EACH (&lcs->matches, match) {
        if ((int64_t)match->size < options->match_length_min) continue;
        reply_array(call, 2 + options->with_match_length);
        reply_span(call, match->left_start, match->size);
        reply_span(call, match->right_start, match->size);
        if (options->with_match_length) reply_int(call, (int64_t)match->size);
        count++;
    }
    reply_array_at(call, mark, count);
    reply_text(call, "len");
    reply_int(call, (int64_t)lcs->size);
}

static void reply_subsequence(Call *call, const Lcs *lcs, Slice left) {
    Buffer *text = &call->executor->scratch;
    buffer_clear(text);
    for (size_t i = lcs->matches.count; i-- > 0;) {
        const LcsMatch *match = &lcs->matches.items[i];
        buffer_append(text, (Slice){left.data + match->left_start, match->size});
    }
    reply_bulk(call, buffer_slice(text));
}

COMMAND(lcs, .arity = -3, .flags = CMD_READONLY, .acl = ACL_STRING,
        .keys = {KEYS_RANGE(1, 1, 1, KEY_READS)}, .may_be_heavy = true, .since = "7.0.0",
        .syntax = "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
        .summary = "Finds the longest common subsequence of two strings.");

static Replied cmd_lcs(Call *call) {
    Slice strings[2];
    for (size_t i = 0; i < 2; i++) {
        Key *key = arg_key(call, 1 + i);
        if (key_exists(key) && !value_is_string(key->value))
            return reply_error(call, "ERR The specified keys must contain string values");
        if (!key_string(call, key, &strings[i])) return REPLIED;
    }
    LcsOptions options;
    if (!parse_options(call, &options) || !check_sizes(call, strings[0], strings[1]))
        return REPLIED;

    constexpr int PAIRS_PER_WORK = 256; // Of positions; a word's worth are compared at once.
    if (call_is_heavy(call, strings[0].size * strings[1].size / PAIRS_PER_WORK)) return REPLIED;

    Lcs lcs = lcs_find(strings[0], strings[1]);
    if (options.indexes) reply_indexes(call, &lcs, &options);
    else if (options.only_length) reply_int(call, (int64_t)lcs.size);
    else reply_subsequence(call, &lcs, strings[0]);
    lcs_free(&lcs);
    return REPLIED;
}
