// The commands that combine sets.
#include "types/set_algebra.h"

#include "commands/handler.h"
#include "commands/set_key.h"

#define COMMAND_GROUP "set"

typedef VECTOR(Set) Sets;

// On success the caller frees the vector; the sets stay their keys'.
static bool args_sets(Call *call, size_t first, size_t count, Sets *sets) {
    *sets = (Sets){};
    vector_reserve(sets, count);
    for (; sets->count < count; sets->count++) {
        if (arg_set(call, first + sets->count, &sets->items[sets->count])) continue;
        vector_free(sets);
        return false;
    }
    return true;
}

typedef size_t Work(const Set *sets, size_t count);

static size_t intersection_work(const Set *sets, size_t count) {
    constexpr size_t INTEGERS_PER_WORK = 4;
    size_t smallest = SIZE_MAX;
    bool has_texts = false;
    for (size_t i = 0; i < count; i++) {
        smallest = MIN(smallest, set_count(&sets[i]));
        has_texts |= set_has_texts(&sets[i]);
    }
    return smallest * count / (has_texts ? 1 : INTEGERS_PER_WORK);
}

static size_t difference_work(const Set *sets, size_t count) { return set_count(sets) * count; }

static size_t union_work(const Set *sets, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += set_count(&sets[i]);
    return WORK_TO_LOOK_UP * total;
}

// Runs `operation` on the sets that the arguments from `first` on name.
static Replied combine(Call *call, size_t first, Work *work,
                       Replied (*operation)(Call *, Set *, size_t)) {
    Sets sets;
    if (!args_sets(call, first, call->arg_count - first, &sets)) return REPLIED;
    if (!call_is_heavy(call, work(sets.items, sets.count))) operation(call, sets.items, sets.count);
    vector_free(&sets);
    return REPLIED;
}

// This and the next two take over the result that they are given.
static Replied reply_selection(Call *call, SetSelection result) {
    reply_set(call, set_selection_count(&result));
    VECTOR_EACH (&result.integers, integer) reply_bulk_int(call, *integer);
    VECTOR_EACH (&result.texts, text) reply_bulk(call, *text);
    set_selection_free(&result);
    return REPLIED;
}

// The event is named after the command.
static Replied store_set(Call *call, Set result) {
    size_t count = set_count(&result);
    return call_store(call, (Result){.value = count > 0 ? set_value(result) : value_none(),
                                     .destination = 1,
                                     .size = (int64_t)count,
                                     .class = NOTIFY_SET,
                                     .event = call->command->symbol});
}

static Replied store_selection(Call *call, SetSelection result) {
    Set set = set_from_selection(&result);
    set_selection_free(&result);
    return store_set(call, set);
}

// ---- Intersection

static Replied reply_intersection(Call *call, Set *sets, size_t count) {
    return reply_selection(call, set_intersection(sets, count, SIZE_MAX));
}

static Replied store_intersection(Call *call, Set *sets, size_t count) {
    return store_selection(call, set_intersection(sets, count, SIZE_MAX));
}

COMMAND(sinter, .arity = -2, .flags = CMD_READONLY, .acl = ACL_SET,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_READS)}, .tips = "nondeterministic_output_order",
        .may_be_heavy = true, .since = "1.0.0", .syntax = "key ...",
        .summary = "Gives the members that are in all of the sets.");

static Replied cmd_sinter(Call *call) {
    return combine(call, 1, intersection_work, reply_intersection);
}

COMMAND(sinterstore, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_OVERWRITES), KEYS_RANGE(2, -1, 1, KEY_READS)}, .may_be_heavy = true,
        .since = "1.0.0", .syntax = "destination key ...",
        .summary = "Stores what SINTER would give, and gives its size.");

static Replied cmd_sinterstore(Call *call) {
    return combine(call, 2, intersection_work, store_intersection);
}

COMMAND(sintercard, .arity = -3, .flags = CMD_READONLY, .acl = ACL_SET,
        .keys = {KEYS_COUNTED(1, 1, KEY_READS)}, .may_be_heavy = true, .since = "7.0.0",
        .syntax = "numkeys key ... [LIMIT limit]",
        .summary = "Counts the members that are in all of the sets, up to a limit other than 0.");

static Replied cmd_sintercard(Call *call) {
    int64_t key_count, limit = 0;
    if (!arg_int64_between(call, 1, 1, INT64_MAX, "ERR numkeys should be greater than 0",
                           &key_count))
        return REPLIED;
    if ((size_t)key_count > call->arg_count - 2)
        return reply_error(call, "ERR Number of keys can't be greater than number of args");
    for (size_t i = 2 + key_count; i < call->arg_count; i += 2) {
        if (!arg_is(call, i, "LIMIT") || i + 1 == call->arg_count)
            return reply_error(call, ERR_SYNTAX);
        if (!arg_int64_between(call, i + 1, 0, INT64_MAX, "ERR LIMIT can't be negative", &limit))
            return REPLIED;
    }
    Sets sets;
    if (!args_sets(call, 2, key_count, &sets)) return REPLIED;
    size_t enough = limit ? (size_t)limit : SIZE_MAX;
    SetSelection common = {};
    if (!call_is_heavy(call, intersection_work(sets.items, sets.count)))
        common = set_intersection(sets.items, sets.count, enough);
    size_t count = set_selection_count(&common);
    set_selection_free(&common);
    vector_free(&sets);
    return reply_int(call, MIN(count, enough));
}

// ---- Difference

static Replied reply_difference(Call *call, Set *sets, size_t count) {
    return reply_selection(call, set_difference(sets, count));
}

static Replied store_difference(Call *call, Set *sets, size_t count) {
    return store_selection(call, set_difference(sets, count));
}

COMMAND(sdiff, .arity = -2, .flags = CMD_READONLY, .acl = ACL_SET,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_READS)}, .tips = "nondeterministic_output_order",
        .may_be_heavy = true, .since = "1.0.0", .syntax = "key ...",
        .summary = "Gives the members that are in the first set and in none of the others.");

static Replied cmd_sdiff(Call *call) { return combine(call, 1, difference_work, reply_difference); }

COMMAND(sdiffstore, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_OVERWRITES), KEYS_RANGE(2, -1, 1, KEY_READS)}, .may_be_heavy = true,
        .since = "1.0.0", .syntax = "destination key ...",
        .summary = "Stores what SDIFF would give, and gives its size.");

static Replied cmd_sdiffstore(Call *call) {
    return combine(call, 2, difference_work, store_difference);
}

// ---- Union

static Replied reply_union(Call *call, Set *sets, size_t count) {
    SetSelection listing;
    if (set_union_listing(sets, count, &listing)) return reply_selection(call, listing);
    Set joined = set_union(sets, count);
    reply_members(call, &joined);
    set_free(&joined);
    return REPLIED;
}

static Replied store_union(Call *call, Set *sets, size_t count) {
    return store_set(call, set_union(sets, count));
}

COMMAND(sunion, .arity = -2, .flags = CMD_READONLY, .acl = ACL_SET,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_READS)}, .tips = "nondeterministic_output_order",
        .may_be_heavy = true, .since = "1.0.0", .syntax = "key ...",
        .summary = "Gives the members that are in any of the sets.");

static Replied cmd_sunion(Call *call) { return combine(call, 1, union_work, reply_union); }

COMMAND(sunionstore, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_SET,
        .keys = {KEY_AT(1, KEY_OVERWRITES), KEYS_RANGE(2, -1, 1, KEY_READS)}, .may_be_heavy = true,
        .since = "1.0.0", .syntax = "destination key ...",
        .summary = "Stores what SUNION would give, and gives its size.");

static Replied cmd_sunionstore(Call *call) { return combine(call, 2, union_work, store_union); }
