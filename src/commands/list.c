// Lists: pushing, and reading or editing by position and by value. Popping is in list_pop.c.
#include "commands/list.h"

#define COMMAND_GROUP "list"

Replied reply_list_items(Call *call, const List *list, End end, size_t skip, size_t count) {
    DequeCursor cursor;
    deque_cursor_open(&cursor, &list->items, end, skip);
    for (Slice item; count > 0 && deque_cursor_next(&cursor, &item); count--) {
        if (call_is_heavy_with(call, item.size)) break;
        reply_bulk(call, item);
    }
    deque_cursor_close(&cursor);
    return REPLIED;
}

// Checks that the arguments from `first` on can be stored.
static bool args_are_items(Call *call, size_t first) {
    for (size_t i = first; i < call->arg_count; i++)
        if (UNLIKELY(arg(call, i).size > DEQUE_ITEM_MAX))
            return refuse(call, "ERR Element too large");
    return true;
}

static Replied push(Call *call, End end, bool creates) {
    if (!args_are_items(call, 2)) return REPLIED;
    Key *key = arg_key(call, 1);
    List *list;
    if (!creates && !key_exists(key)) return reply_int(call, 0);
    if (!key_list_or_create(call, key, &list)) return REPLIED;

    for (size_t i = 2; i < call->arg_count; i++) list_push(list, end, arg(call, i));
    key_changed(call, key, NOTIFY_LIST, end == END_FRONT ? "lpush" : "rpush");
    return reply_int(call, (int64_t)list_count(list));
}

COMMAND(lpush, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_RW | KEY_INSERT)}, .since = "1.0.0", .syntax = "key element ...",
        .summary = "Adds elements at the head of a list, one after another, and gives its length.");

static Replied cmd_lpush(Call *call) { return push(call, END_FRONT, true); }

COMMAND(rpush, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_RW | KEY_INSERT)}, .since = "1.0.0", .syntax = "key element ...",
        .summary = "Adds elements at the tail of a list and gives its length.");

static Replied cmd_rpush(Call *call) { return push(call, END_BACK, true); }

COMMAND(lpushx, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_RW | KEY_INSERT)}, .since = "2.2.0", .syntax = "key element ...",
        .summary = "As LPUSH, but only if the list exists.");

static Replied cmd_lpushx(Call *call) { return push(call, END_FRONT, false); }

COMMAND(rpushx, .arity = -3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_RW | KEY_INSERT)}, .since = "2.2.0", .syntax = "key element ...",
        .summary = "As RPUSH, but only if the list exists.");

static Replied cmd_rpushx(Call *call) { return push(call, END_BACK, false); }

COMMAND(llen, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_RO)}, .since = "1.0.0", .syntax = "key",
        .summary = "Gives the length of a list.");

static Replied cmd_llen(Call *call) {
    List *list;
    if (!key_list(call, arg_key(call, 1), &list)) return REPLIED;
    return reply_int(call, list ? (int64_t)list_count(list) : 0);
}

// Makes a negative index count from the front. False if the list has no such index.
static bool resolve_index(const List *list, int64_t *index) {
    int64_t length = (int64_t)list_count(list);
    if (*index < 0) *index += length;
    return *index >= 0 && *index < length;
}

COMMAND(lindex, .arity = 3, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "1.0.0", .syntax = "key index",
        .summary = "Gives the element at an index, where 0 is the head and -1 the tail.");

static Replied cmd_lindex(Call *call) {
    List *list;
    int64_t index;
    if (!key_list(call, arg_key(call, 1), &list)) return REPLIED;
    if (!list) return reply_null(call);
    if (!arg_int64(call, 2, &index)) return REPLIED;
    if (!resolve_index(list, &index)) return reply_null(call);
    return reply_list_items(call, list, END_FRONT, (size_t)index, 1);
}

COMMAND(lset, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .since = "1.0.0", .syntax = "key index element",
        .summary = "Replaces the element at an index.");

static Replied cmd_lset(Call *call) {
    Key *key = arg_key(call, 1);
    List *list;
    int64_t index;
    if (!key_list(call, key, &list)) return REPLIED;
    if (!list) return reply_error(call, ERR_NO_SUCH_KEY);
    if (!arg_int64(call, 2, &index) || !args_are_items(call, 3)) return REPLIED;
    if (!resolve_index(list, &index)) return reply_error(call, "ERR index out of range");

    list_replace(list, (size_t)index, arg(call, 3));
    key_changed(call, key, NOTIFY_LIST, "lset");
    return reply_ok(call);
}

typedef struct Span {
    size_t start, count;
} Span;

// The part of a list from one index to another, both included. Either may lie outside it.
static Span span_between(const List *list, int64_t start, int64_t stop) {
    int64_t length = (int64_t)list_count(list);
    if (start < 0) start = MAX(start + length, 0);
    stop = stop < 0 ? stop + length : MIN(stop, length - 1);
    return start > stop ? (Span){0, 0} : (Span){(size_t)start, (size_t)(stop - start + 1)};
}

COMMAND(lrange, .arity = 4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "1.0.0",
        .syntax = "key start stop",
        .summary = "Gives the elements from one index to another, both included.");

static Replied cmd_lrange(Call *call) {
    int64_t start, stop;
    List *list;
    if (!arg_int64(call, 2, &start) || !arg_int64(call, 3, &stop)) return REPLIED;
    if (!key_list(call, arg_key(call, 1), &list)) return REPLIED;
    if (!list) return reply_array(call, 0);

    Span span = span_between(list, start, stop);
    if (call_is_heavy(call, span.count)) return REPLIED;
    reply_array(call, span.count);
    return reply_list_items(call, list, END_FRONT, span.start, span.count);
}

COMMAND(ltrim, .arity = 4, .flags = CMD_WRITE, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .since = "1.0.0", .syntax = "key start stop",
        .summary = "Keeps only the elements from one index to another, both included.");

static Replied cmd_ltrim(Call *call) {
    int64_t start, stop;
    if (!arg_int64(call, 2, &start) || !arg_int64(call, 3, &stop)) return REPLIED;
    Key *key = arg_key(call, 1);
    List *list;
    if (!key_list(call, key, &list)) return REPLIED;
    if (!list) return reply_ok(call);

    Span kept = span_between(list, start, stop);
    size_t after = list_count(list) - kept.start - kept.count;
    if (kept.start) list_drop(list, END_FRONT, kept.start);
    if (after) list_drop(list, END_BACK, after);
    key_changed(call, key, NOTIFY_LIST, "ltrim");
    return reply_ok(call);
}

COMMAND(linsert, .arity = 5, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_RW | KEY_INSERT)}, .since = "2.2.0",
        .syntax = "key <BEFORE|AFTER> pivot element",
        .summary = "Adds an element beside the first one that equals the pivot.");

static Replied cmd_linsert(Call *call) {
    bool after = arg_is(call, 2, "after");
    if (!after && !arg_is(call, 2, "before")) return reply_error(call, ERR_SYNTAX);
    Key *key = arg_key(call, 1);
    List *list;
    if (!key_list(call, key, &list) || !args_are_items(call, 4)) return REPLIED;
    if (!list) return reply_int(call, 0);

    DequeCursor cursor;
    size_t seen = 0;
    deque_cursor_open(&cursor, &list->items, END_FRONT, 0);
    bool found = deque_cursor_find(&cursor, arg(call, 3), &seen, SIZE_MAX);
    deque_cursor_close(&cursor);
    if (!found) return reply_int(call, -1);

    list_insert(list, after ? seen : seen - 1, arg(call, 4));
    key_changed(call, key, NOTIFY_LIST, "linsert");
    return reply_int(call, (int64_t)list_count(list));
}

// A number whose sign chooses the end to count from.
static bool arg_from_end(Call *call, size_t index, End *end, size_t *magnitude) {
    int64_t number;
    if (!arg_int64_between(call, index, -INT64_MAX, INT64_MAX, nullptr, &number)) return false;
    *end = number < 0 ? END_BACK : END_FRONT;
    *magnitude = (size_t)(number < 0 ? -number : number);
    return true;
}

COMMAND(lrem, .arity = 4, .flags = CMD_WRITE, .acl = ACL_LIST,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .since = "1.0.0", .syntax = "key count element",
        .summary = "Removes equal elements: so many from the head, from the tail if the count is "
                   "negative, or all if it is 0.");

static Replied cmd_lrem(Call *call) {
    End end;
    size_t limit;
    if (!arg_from_end(call, 2, &end, &limit)) return REPLIED;
    Key *key = arg_key(call, 1);
    List *list;
    if (!key_list(call, key, &list)) return REPLIED;

    size_t removed = list ? list_remove(list, end, arg(call, 3), limit ? limit : SIZE_MAX) : 0;
    if (removed) key_changed(call, key, NOTIFY_LIST, "lrem");
    return reply_int(call, (int64_t)removed);
}

// What LPOS looks for.
typedef struct Search {
    End end;
    size_t rank;  // Of the first match to give, from 1.
    size_t count; // The most matches to give.
    size_t reach; // The most elements to look at.
    bool gives_array;
} Search;

static bool arg_rank(Call *call, size_t index, Search *search) {
    if (!arg_from_end(call, index, &search->end, &search->rank)) return false;
    return search->rank > 0 ||
           refuse(call, "ERR RANK can't be zero: use 1 to start from the first match, 2 from the "
                        "second ... or use negative to start from the end of the list");
}

// A limit for which 0 means none.
static bool arg_limit(Call *call, size_t index, const char *error, size_t *limit) {
    int64_t number;
    if (!arg_int64_between(call, index, 0, INT64_MAX, error, &number)) return false;
    *limit = number ? (size_t)number : SIZE_MAX;
    return true;
}

static bool parse_search_option(Call *call, size_t at, Search *search) {
    if (at + 1 == call->arg_count) return refuse(call, ERR_SYNTAX);
    if (arg_is(call, at, "rank")) return arg_rank(call, at + 1, search);
    if (arg_is(call, at, "maxlen"))
        return arg_limit(call, at + 1, "ERR MAXLEN can't be negative", &search->reach);
    if (!arg_is(call, at, "count")) return refuse(call, ERR_SYNTAX);
    search->gives_array = true;
    return arg_limit(call, at + 1, "ERR COUNT can't be negative", &search->count);
}

// Looking at so many elements is about the work of replying one.
constexpr int SEARCHED_PER_WORK = 4;

// Replies the index of each match, and returns how many there were.
static size_t reply_matches(Call *call, const List *list, Slice element, Search search) {
    DequeCursor cursor;
    deque_cursor_open(&cursor, &list->items, search.end, 0);
    size_t seen = 0, matches = 0, given = 0;
    size_t reach = MIN(search.reach, SEARCHED_PER_WORK * call_work_limit(call));
    while (given < search.count && deque_cursor_find(&cursor, element, &seen, reach)) {
        if (++matches < search.rank) continue;
        reply_int(call, (int64_t)(search.end == END_FRONT ? seen - 1 : list_count(list) - seen));
        given++;
    }
    deque_cursor_close(&cursor);
    return call_is_heavy(call, seen / SEARCHED_PER_WORK) ? 0 : given;
}

COMMAND(lpos, .arity = -3, .flags = CMD_READONLY, .acl = ACL_LIST, .keys = {KEY_AT(1, KEY_READS)},
        .may_be_heavy = true, .since = "6.0.6",
        .syntax = "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
        .summary = "Gives the index of an element, or of several that equal it.");

static Replied cmd_lpos(Call *call) {
    Search search = {.end = END_FRONT, .rank = 1, .count = 1, .reach = SIZE_MAX};
    for (size_t at = 3; at < call->arg_count; at += 2)
        if (!parse_search_option(call, at, &search)) return REPLIED;
    List *list;
    if (!key_list(call, arg_key(call, 1), &list)) return REPLIED;

    size_t mark = reply_mark(call);
    size_t given = list ? reply_matches(call, list, arg(call, 2), search) : 0;
    if (search.gives_array) return reply_array_at(call, mark, given);
    return given ? REPLIED : reply_null(call);
}
