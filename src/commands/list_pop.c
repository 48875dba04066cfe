// Lists: popping and moving elements, at once or after waiting for one.
#include "commands/blocking.h"
#include "commands/list.h"
#include "commands/multi_pop.h"

#define COMMAND_GROUP "list"

constexpr int KEY_PUSHED = KEY_RW | KEY_INSERT;

static const char *pop_event(End end) { return end == END_FRONT ? "lpop" : "rpop"; }
static Slice pop_command(End end) { return end == END_FRONT ? SLICE("LPOP") : SLICE("RPOP"); }

static bool arg_end(Call *call, size_t index, End *end) {
    *end = arg_is(call, index, "left") ? END_FRONT : END_BACK;
    return *end == END_FRONT || arg_is(call, index, "right") || refuse(call, ERR_SYNTAX);
}

// Replies `count` items, which the list has, with no header, and removes them.
static Replied pop_items(Call *call, Key *key, List *list, End end, size_t count) {
    reply_list_items(call, list, end, 0, count);
    list_drop(list, end, count);
    key_changed(call, key, NOTIFY_LIST, pop_event(end));
    return REPLIED;
}

static Replied pop(Call *call, End end) {
    bool counted = call->arg_count == 3;
    int64_t wanted = 1;
    if (call->arg_count > 3) return reply_wrong_arity(call);
    if (counted && !arg_count(call, 2, &wanted)) return REPLIED;
    Key *key = arg_key(call, 1);
    List *list;
    if (!key_list(call, key, &list)) return REPLIED;
    if (!list) return counted ? reply_null_array(call) : reply_null(call);

    size_t count = MIN((size_t)wanted, list_count(list));
    if (counted) reply_array(call, count);
    return count ? pop_items(call, key, list, end, count) : REPLIED;
}

COMMAND(lpop, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_POPPED)}, .since = "1.0.0", .syntax = "key [count]",
        .summary = "Removes and gives the first element of a list, or the first few.");

static Replied cmd_lpop(Call *call) { return pop(call, END_FRONT); }

COMMAND(rpop, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_POPPED)}, .since = "1.0.0", .syntax = "key [count]",
        .summary = "Removes and gives the last element of a list, or the last few.");

static Replied cmd_rpop(Call *call) { return pop(call, END_BACK); }

// Opens the keys of `on` until one holds a list. `*list` is null if all are missing.
static bool first_list(Call *call, const BlockOn *on, Key **key, List **list) {
    *list = nullptr;
    for (size_t i = 0; i < on->key_count && !*list; i++) {
        *key = arg_key(call, on->first_key + i);
        if (!key_list(call, *key, list)) return false;
    }
    return true;
}

static Replied pop_or_wait(Call *call, End end) {
    BlockOn on = {.first_key = 1, .key_count = call->arg_count - 2, .type = TYPE_LIST};
    Key *key = nullptr;
    List *list;
    if (!arg_timeout_seconds(call, call->arg_count - 1, &on.timeout_ms)) return REPLIED;
    if (!first_list(call, &on, &key, &list)) return REPLIED;
    if (!list) return call_block(call, on);

    JOURNAL(call, pop_command(end), key->name);
    reply_array(call, 2);
    reply_bulk(call, key->name);
    return pop_items(call, key, list, end, 1);
}

COMMAND(blpop, .arity = -3, .flags = CMD_WRITE | CMD_BLOCKING, .acl = ACL_LIST,
        .keys = {KEYS_RANGE(1, -2, 1, KEY_POPPED)}, .since = "2.0.0", .syntax = "key ... timeout",
        .summary = "Pops the head of the first list that exists, or waits for one.");

static Replied cmd_blpop(Call *call) { return pop_or_wait(call, END_FRONT); }

COMMAND(brpop, .arity = -3, .flags = CMD_WRITE | CMD_BLOCKING, .acl = ACL_LIST,
        .keys = {KEYS_RANGE(1, -2, 1, KEY_POPPED)}, .since = "2.0.0", .syntax = "key ... timeout",
        .summary = "Pops the tail of the first list that exists, or waits for one.");

static Replied cmd_brpop(Call *call) { return pop_or_wait(call, END_BACK); }

static Replied pop_many(Call *call, bool waits) {
    MultiPop asked;
    Key *key = nullptr;
    List *list;
    if (!multi_pop_parse(call, "left", "right", &asked)) return REPLIED;
    asked.on.type = TYPE_LIST;
    if (!first_list(call, &asked.on, &key, &list)) return REPLIED;
    if (!list) return waits ? call_block(call, asked.on) : reply_null_array(call);

    End end = asked.from_back ? END_BACK : END_FRONT;
    size_t count = MIN((size_t)asked.count, list_count(list));
    Digits digits;
    JOURNAL(call, pop_command(end), key->name, slice_from_uint64(&digits, count));
    reply_array(call, 2);
    reply_bulk(call, key->name);
    reply_array(call, count);
    return pop_items(call, key, list, end, count);
}

COMMAND(lmpop, .arity = -4, .flags = CMD_WRITE, .acl = ACL_LIST,
        .keys = {KEYS_COUNTED(1, 1, KEY_POPPED)}, .since = "7.0.0",
        .syntax = "numkeys key ... <LEFT|RIGHT> [COUNT count]",
        .summary = "Pops one or more elements from the first list that exists.");

static Replied cmd_lmpop(Call *call) { return pop_many(call, false); }

COMMAND(blmpop, .arity = -5, .flags = CMD_WRITE | CMD_BLOCKING, .acl = ACL_LIST,
        .keys = {KEYS_COUNTED(2, 1, KEY_POPPED)}, .since = "7.0.0",
        .syntax = "timeout numkeys key ... <LEFT|RIGHT> [COUNT count]",
        .summary = "As LMPOP, but waits if none of the lists exists.");

static Replied cmd_blmpop(Call *call) { return pop_many(call, true); }

// Pops an item into `copy`. The list may be the one that the item is about to join.
static Slice take_item(List *list, End end, Buffer *copy) {
    DequeCursor cursor;
    Slice item;
    buffer_clear(copy);
    deque_cursor_open(&cursor, &list->items, end, 0);
    if (deque_cursor_next(&cursor, &item)) buffer_append(copy, item);
    deque_cursor_close(&cursor);
    list_drop(list, end, 1);
    return buffer_slice(copy);
}

// The blocking forms have the arguments of the plain ones, and then a timeout.
static void journal_without_timeout(Call *call) {
    if (call->arg_count == 4) JOURNAL(call, SLICE("RPOPLPUSH"), arg(call, 1), arg(call, 2));
    else JOURNAL(call, SLICE("LMOVE"), arg(call, 1), arg(call, 2), arg(call, 3), arg(call, 4));
}

static Replied move(Call *call, End from, End to, bool waits) {
    BlockOn on = {.first_key = 1, .key_count = 1, .type = TYPE_LIST, .null_if_nested = true};
    if (waits && !arg_timeout_seconds(call, call->arg_count - 1, &on.timeout_ms)) return REPLIED;
    Key *source_key = arg_key(call, 1);
    List *source, *target;
    if (!key_list(call, source_key, &source)) return REPLIED;
    if (!source) return waits ? call_block(call, on) : reply_null(call);
    Key *target_key = arg_key(call, 2);
    if (!key_list_or_create(call, target_key, &target)) return REPLIED;

    Slice item = take_item(source, from, &call->executor->scratch);
    list_push(target, to, item);
    reply_bulk(call, item);
    buffer_clear(&call->executor->scratch);
    if (waits) journal_without_timeout(call);
    key_changed(call, target_key, NOTIFY_LIST, to == END_FRONT ? "lpush" : "rpush");
    key_changed_aside(call, source_key, NOTIFY_LIST, pop_event(from)); // A move is one change.
    return REPLIED;
}

static Replied move_between_named_ends(Call *call, bool waits) {
    End from, to;
    if (!arg_end(call, 3, &from) || !arg_end(call, 4, &to)) return REPLIED;
    return move(call, from, to, waits);
}

COMMAND(lmove, .arity = 5, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_POPPED), KEY_AT(2, KEY_PUSHED)}, .since = "6.2.0",
        .syntax = "source destination <LEFT|RIGHT> <LEFT|RIGHT>",
        .summary = "Moves an element from an end of one list to an end of another, and gives it.");

static Replied cmd_lmove(Call *call) { return move_between_named_ends(call, false); }

COMMAND(blmove, .arity = 6, .flags = CMD_WRITE | CMD_DENYOOM | CMD_BLOCKING, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_POPPED), KEY_AT(2, KEY_PUSHED)}, .since = "6.2.0",
        .syntax = "source destination <LEFT|RIGHT> <LEFT|RIGHT> timeout",
        .summary = "As LMOVE, but waits if the source is missing.");

static Replied cmd_blmove(Call *call) { return move_between_named_ends(call, true); }

COMMAND(rpoplpush, .arity = 3, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_POPPED), KEY_AT(2, KEY_PUSHED)}, .since = "1.2.0",
        .syntax = "source destination", .replaced_by = "LMOVE with RIGHT and LEFT",
        .summary = "Moves the tail of one list to the head of another, and gives it.");

static Replied cmd_rpoplpush(Call *call) { return move(call, END_BACK, END_FRONT, false); }

COMMAND(brpoplpush, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_BLOCKING, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_POPPED), KEY_AT(2, KEY_PUSHED)}, .since = "2.2.0",
        .syntax = "source destination timeout", .replaced_by = "BLMOVE with RIGHT and LEFT",
        .summary = "As RPOPLPUSH, but waits if the source is missing.");

static Replied cmd_brpoplpush(Call *call) { return move(call, END_BACK, END_FRONT, true); }
