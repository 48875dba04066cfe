// Sorted sets: unions, intersections and differences.
#include "types/zset_algebra.h"

#include "base/real.h"
#include "commands/portable.h"
#include "commands/zset_shared.h"

#define COMMAND_GROUP "sorted-set"

typedef enum { UNION, INTERSECTION, DIFFERENCE, INTERSECTION_COUNT } Operation;

typedef struct Request {
    Operation operation;
    bool stores; // Then the destination comes before the count of inputs.
    VECTOR(ZInput) inputs;
    Aggregate aggregate;
    bool names_count; // As an aggregate, even if a later one overrides it. Valkey lacks it.
    bool with_scores;
    int64_t limit; // 0 is none.
} Request;

// Opens the counted keys from argument `*at` on, and moves `*at` past them.
static bool parse_inputs(Call *call, size_t *at, Request *request) {
    int64_t count;
    if (!arg_int64(call, (*at)++, &count)) return false;
    if (count < 1)
        return refusef(call, "ERR at least 1 input key is needed for '%.*s' command",
                       SLICE_PRINT(call->command->full_name));
    if ((size_t)count > call->arg_count - *at) return refuse(call, ERR_SYNTAX);
    for (size_t position = 0; position < (size_t)count; position++) {
        const Key *key = arg_key_to_read(call, (*at)++);
        if (key->value.type != TYPE_SET && !key_allows(call, key, TYPE_ZSET)) return false;
        vector_push(&request->inputs, (ZInput){key->value, 1, position});
    }
    return true;
}

static bool parse_weights(Call *call, size_t at, Request *request) {
    VECTOR_EACH (&request->inputs, input) {
        if (!slice_to_double(arg(call, at++), &input->weight))
            return refuse(call, "ERR weight value is not a float");
    }
    return true;
}

static bool parse_aggregate(Call *call, size_t at, Aggregate *aggregate) {
    if (arg_is(call, at, "sum")) *aggregate = AGGREGATE_SUM;
    else if (arg_is(call, at, "min")) *aggregate = AGGREGATE_MIN;
    else if (arg_is(call, at, "max")) *aggregate = AGGREGATE_MAX;
    else if (arg_is(call, at, "count")) *aggregate = AGGREGATE_COUNT;
    else return refuse(call, ERR_SYNTAX);
    return true;
}

static bool parse_request(Call *call, Request *request) {
    size_t at = request->stores ? 2 : 1;
    if (!parse_inputs(call, &at, request)) return false;
    bool combines = request->operation == UNION || request->operation == INTERSECTION;
    bool counts = request->operation == INTERSECTION_COUNT;
    for (; at < call->arg_count; at++) {
        size_t following = call->arg_count - at - 1;
        if (combines && arg_is(call, at, "weights") && following >= request->inputs.count) {
            if (!parse_weights(call, at + 1, request)) return false;
            at += request->inputs.count;
        } else if (combines && arg_is(call, at, "aggregate")) {
            if (!parse_aggregate(call, ++at, &request->aggregate)) return false;
            request->names_count |= request->aggregate == AGGREGATE_COUNT;
        } else if (!counts && !request->stores && arg_is(call, at, "withscores")) {
            request->with_scores = true;
        } else if (counts && arg_is(call, at, "limit") && following >= 1) {
            const char *error = "ERR LIMIT can't be negative";
            if (!arg_int64_between(call, ++at, 0, INT64_MAX, error, &request->limit)) return false;
        } else {
            return refuse(call, ERR_SYNTAX);
        }
    }
    return true;
}

static ZResult compute(const Request *request) {
    ZInput *inputs = request->inputs.items;
    size_t count = request->inputs.count;
    if (request->operation == UNION) return zset_union(inputs, count, request->aggregate);
    if (request->operation == DIFFERENCE) return zset_difference(inputs, count);
    return zset_intersection(inputs, count, request->aggregate);
}

static size_t size_of(const ZInput *input) {
    return input->value.form == VALUE_NONE ? 0 : value_type(input->value)->count(input->value);
}

// Each member that could be in the result is looked up in the inputs, and then put in order.
static size_t work_of(const Request *request) {
    size_t total = 0, smallest = SIZE_MAX;
    VECTOR_EACH (&request->inputs, input) {
        total += size_of(input);
        smallest = MIN(smallest, size_of(input));
    }
    if (request->operation == UNION) return WORK_TO_SORT * total;
    size_t candidates =
        request->operation == DIFFERENCE ? size_of(request->inputs.items) : smallest;
    size_t sorting = request->operation == INTERSECTION_COUNT ? 0 : WORK_TO_SORT / 2;
    return candidates * (request->inputs.count + sorting);
}

static Replied answer(Call *call, const Request *request) {
    if (call_is_heavy(call, work_of(request))) return REPLIED;
    if (request->operation == INTERSECTION_COUNT) {
        size_t limit = request->limit ? (size_t)request->limit : SIZE_MAX;
        size_t count = zset_intersection_count(request->inputs.items, request->inputs.count, limit);
        return reply_int(call, (int64_t)count);
    }
    ZResult result = compute(request);
    if (request->stores) {
        const char *event = call->command->symbol;
        Result stored = scored_result(1, result.members.items, result.members.count, event);
        if (request->names_count) call_store_for_valkey(call, stored);
        else call_store(call, stored);
    } else {
        Listing listing = listing_for(call, request->with_scores);
        reply_listing(call, listing, result.members.count);
        VECTOR_EACH (&result.members, item) reply_scored(call, listing, item);
    }
    zresult_free(&result);
    return REPLIED;
}

static Replied run(Call *call, Operation operation) {
    Request request = {.operation = operation, .stores = call->flags & CMD_WRITE};
    if (parse_request(call, &request)) answer(call, &request);
    vector_free(&request.inputs);
    return REPLIED;
}

#define COMBINING "[WEIGHTS weight ...] [AGGREGATE <SUM|MIN|MAX|COUNT>]"

COMMAND(zunion, .arity = -3, .flags = CMD_READONLY, .acl = ACL_SORTEDSET,
        .keys = {KEYS_COUNTED(1, 1, KEY_READS)}, .may_be_heavy = true, .since = "6.2.0",
        .syntax = "numkeys key ... " COMBINING " [WITHSCORES]",
        .summary = "Lists the members that are in any of the inputs.");

static Replied cmd_zunion(Call *call) { return run(call, UNION); }

COMMAND(zunionstore, .arity = -4, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_OVERWRITES), KEYS_COUNTED(2, 1, KEY_READS)}, .may_be_heavy = true,
        .since = "2.0.0", .syntax = "destination numkeys key ... " COMBINING,
        .summary = "Stores the members that are in any of the inputs.");

static Replied cmd_zunionstore(Call *call) { return run(call, UNION); }

COMMAND(zinter, .arity = -3, .flags = CMD_READONLY, .acl = ACL_SORTEDSET,
        .keys = {KEYS_COUNTED(1, 1, KEY_READS)}, .may_be_heavy = true, .since = "6.2.0",
        .syntax = "numkeys key ... " COMBINING " [WITHSCORES]",
        .summary = "Lists the members that are in all of the inputs.");

static Replied cmd_zinter(Call *call) { return run(call, INTERSECTION); }

COMMAND(zinterstore, .arity = -4, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_OVERWRITES), KEYS_COUNTED(2, 1, KEY_READS)}, .may_be_heavy = true,
        .since = "2.0.0", .syntax = "destination numkeys key ... " COMBINING,
        .summary = "Stores the members that are in all of the inputs.");

static Replied cmd_zinterstore(Call *call) { return run(call, INTERSECTION); }

COMMAND(zdiff, .arity = -3, .flags = CMD_READONLY, .acl = ACL_SORTEDSET,
        .keys = {KEYS_COUNTED(1, 1, KEY_READS)}, .may_be_heavy = true, .since = "6.2.0",
        .syntax = "numkeys key ... [WITHSCORES]",
        .summary = "Lists the members of the first input that are in none of the others.");

static Replied cmd_zdiff(Call *call) { return run(call, DIFFERENCE); }

COMMAND(zdiffstore, .arity = -4, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_SORTEDSET,
        .keys = {KEY_AT(1, KEY_OVERWRITES), KEYS_COUNTED(2, 1, KEY_READS)}, .may_be_heavy = true,
        .since = "6.2.0", .syntax = "destination numkeys key ...",
        .summary = "Stores the members of the first input that are in none of the others.");

static Replied cmd_zdiffstore(Call *call) { return run(call, DIFFERENCE); }

COMMAND(zintercard, .arity = -3, .flags = CMD_READONLY, .acl = ACL_SORTEDSET,
        .keys = {KEYS_COUNTED(1, 1, KEY_READS)}, .may_be_heavy = true, .since = "7.0.0",
        .syntax = "numkeys key ... [LIMIT limit]",
        .summary = "Counts the members that are in all of the inputs.");

static Replied cmd_zintercard(Call *call) { return run(call, INTERSECTION_COUNT); }
