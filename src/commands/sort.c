// SORT and SORT_RO. They copy a collection's elements into a Sorter and close its key, so that
// patterns may then open any number of other keys, one at a time.
#include "base/real.h"
#include "commands/acl.h"
#include "commands/list.h"
#include "types/hash.h"
#include "types/set.h"
#include "types/sorter.h"
#include "types/string.h"
#include "types/zset.h"

#define COMMAND_GROUP "generic"

typedef enum { SORT_ASC, SORT_DESC, SORT_ALPHA, SORT_LIMIT, SORT_BY, SORT_GET, SORT_STORE } Option;

static const struct {
    const char *word;
    size_t width; // With its arguments.
} options[] = {
    [SORT_ASC] = {"asc", 1},     [SORT_DESC] = {"desc", 1}, [SORT_ALPHA] = {"alpha", 1},
    [SORT_LIMIT] = {"limit", 3}, [SORT_BY] = {"by", 2},     [SORT_GET] = {"get", 2},
    [SORT_STORE] = {"store", 2},
};

constexpr int FIRST_OPTION = 2;

// False past the end, and for an option that is unknown or lacks its arguments.
static bool option_at(const Slice *args, size_t count, size_t at, Option *option) {
    for (*option = 0; *option < COUNT_OF(options); ++*option)
        if (at + options[*option].width <= count && slice_is(args[at], options[*option].word))
            return true;
    return false;
}

// "user:*->age" is the field "age" of the key that has an element in place of the star.
typedef struct Pattern {
    enum { PATTERN_NOTHING, PATTERN_ITSELF, PATTERN_KEY } kind;
    Slice prefix, suffix, field;
} Pattern;

static Pattern pattern_of(Slice text) {
    const char *star = memchr(text.data, '*', text.size);
    if (!star)
        return (Pattern){.kind = slice_equal(text, SLICE("#")) ? PATTERN_ITSELF : PATTERN_NOTHING};
    size_t at = (size_t)(star - text.data);
    Pattern pattern = {PATTERN_KEY, slice_prefix(text, at), .suffix = slice_from(text, at + 1)};
    const char *arrow = memmem(pattern.suffix.data, pattern.suffix.size, "->", 2);
    size_t arrow_at = arrow ? (size_t)(arrow - pattern.suffix.data) : pattern.suffix.size;
    if (arrow_at + 2 < pattern.suffix.size) {
        pattern.field = slice_from(pattern.suffix, arrow_at + 2);
        pattern.suffix.size = arrow_at;
    }
    return pattern;
}

static bool reads_other_keys(const Slice *args, size_t count) {
    Option option;
    for (size_t at = FIRST_OPTION; option_at(args, count, at, &option); at += options[option].width)
        if ((option == SORT_BY || option == SORT_GET) &&
            pattern_of(args[at + 1]).kind == PATTERN_KEY)
            return true;
    return false;
}

static void find_sort_keys(const Slice *args, size_t count, KeyRefs *keys) {
    Option option;
    size_t store = 0;
    for (size_t at = FIRST_OPTION; option_at(args, count, at, &option); at += options[option].width)
        if (option == SORT_STORE) store = at + 1;
    vector_push(keys, (KeyRef){.index = 1, .flags = KEY_READS});
    if (store) vector_push(keys, (KeyRef){.index = store, .flags = KEY_OVERWRITES});
}

typedef struct Sort {
    Call *call;
    bool descending, alpha, unsorted, reads_other_keys, may_read_any_key;
    int64_t offset, limit; // A negative limit is none.
    Pattern by;
    VECTOR(Pattern) gets;
    size_t store; // The destination among the arguments, or 0.

    Sorter sorter;
    size_t first, count; // The sorter's places that make the result.
    Buffer name;
    Digits digits;
} Sort;

static bool may_use(Sort *sort, const char *option) {
    if (!sort->may_read_any_key) sort->may_read_any_key = acl_may_read_any_key(sort->call);
    return sort->may_read_any_key ||
           refusef(sort->call, "ERR %s option of SORT denied due to insufficient ACL permissions.",
                   option);
}

static bool parse_option(Sort *sort, Option option, size_t at) {
    Call *call = sort->call;
    switch (option) {
    case SORT_ASC:
    case SORT_DESC: sort->descending = option == SORT_DESC; break;
    case SORT_ALPHA: sort->alpha = true; break;
    case SORT_LIMIT:
        return arg_int64(call, at + 1, &sort->offset) && arg_int64(call, at + 2, &sort->limit);
    case SORT_BY:
        sort->by = pattern_of(arg(call, at + 1));
        sort->unsorted |= sort->by.kind != PATTERN_KEY;
        return sort->by.kind != PATTERN_KEY || may_use(sort, "BY");
    case SORT_GET:
        vector_push(&sort->gets, pattern_of(arg(call, at + 1)));
        return may_use(sort, "GET");
    case SORT_STORE:
        sort->store = at + 1;
        return call->command->flags & CMD_WRITE || refuse(call, ERR_SYNTAX);
    }
    return true;
}

static bool parse(Sort *sort) {
    Call *call = sort->call;
    Option option;
    for (size_t at = FIRST_OPTION; at < call->arg_count; at += options[option].width) {
        if (!option_at(call->args, call->arg_count, at, &option)) return refuse(call, ERR_SYNTAX);
        if (!parse_option(sort, option, at)) return false;
    }
    sort->reads_other_keys = reads_other_keys(call->args, call->arg_count);
    if (sort->gets.count == 0) vector_push(&sort->gets, (Pattern){.kind = PATTERN_ITSELF});
    return true;
}

// What a pattern gives for an element, until the next lookup. False if there is nothing, or a key
// of the wrong type.
static bool look_up(Sort *sort, const Pattern *pattern, Slice element, Slice *found) {
    *found = element;
    if (pattern->kind != PATTERN_KEY) return pattern->kind == PATTERN_ITSELF;

    Call *call = sort->call;
    keys_close(call);
    buffer_clear(&sort->name);
    buffer_append(&sort->name, pattern->prefix);
    buffer_append(&sort->name, element);
    buffer_append(&sort->name, pattern->suffix);
    Key *key = key_open(call, call->session->db, buffer_slice(&sort->name));
    if (pattern->field.size == 0) {
        if (value_is_string(key->value)) *found = key_as_string(call, key);
        return value_is_string(key->value);
    }

    Hash hash = hash_of(key->value);
    Entry field;
    if (key->value.type != TYPE_HASH || !hash_get(&hash, pattern->field, call->now_ms, &field))
        return false;
    *found = value_bytes(field.value, &sort->digits);
    return true;
}

// Each of these copies `count` elements, from after the first `skip`.

static void copy_list(Sorter *sorter, List list, bool backwards, size_t skip, size_t count) {
    DequeCursor cursor;
    deque_cursor_open(&cursor, &list.items, backwards ? END_BACK : END_FRONT, skip);
    for (Slice item; count > 0 && deque_cursor_next(&cursor, &item); count--)
        sorter_add(sorter, item);
    deque_cursor_close(&cursor);
}

static void copy_zset(Sorter *sorter, ZSet zset, bool backwards, size_t skip, size_t count) {
    ScoredCursor cursor = zset_at(&zset, backwards ? zset_count(&zset) - skip : skip);
    for (Scored item; count > 0; count--) {
        if (!(backwards ? zset_previous(&cursor, &item) : zset_next(&cursor, &item))) break;
        sorter_add(sorter, item.member);
    }
}

static void copy_set(Sorter *sorter, Set set, size_t skip, size_t count) {
    SetWalk walk;
    Slice member;
    set_walk(&walk, &set);
    for (size_t i = 0; i < skip + count && set_next(&walk, &member); i++)
        if (i >= skip) sorter_add(sorter, member);
}

static bool copy_elements(Sort *sort) {
    Key *key = arg_key(sort->call, 1);
    Value value = key->value;
    if (!key_exists(key)) return true;
    if (value.type != TYPE_LIST && value.type != TYPE_SET && value.type != TYPE_ZSET)
        return refuse(sort->call, ERR_WRONG_TYPE);

    // A set's own order is not repeatable, as what is stored or given to a script has to be.
    if (value.type == TYPE_SET && sort->unsorted && (sort->store || sort->call->scripted)) {
        sort->unsorted = false;
        sort->alpha = true;
        sort->by = (Pattern){.kind = PATTERN_ITSELF};
    }
    size_t total = value_type(value)->count(value);
    size_t first = MIN((size_t)MAX(sort->offset, 0), total);
    sort->count = sort->limit < 0 ? total - first : MIN((size_t)sort->limit, total - first);
    sort->first = sort->unsorted ? 0 : first;

    // With nothing to sort, only the wanted elements are read.
    size_t skip = sort->unsorted ? first : 0, count = sort->unsorted ? sort->count : total;
    // Keys that patterns name can be read only under the gate.
    if (!sort->reads_other_keys && call_is_heavy(sort->call, WORK_TO_SORT * count)) return false;
    bool backwards = sort->unsorted && sort->descending;
    Sorter *sorter = &sort->sorter;
    if (value.type == TYPE_LIST) copy_list(sorter, list_of(value), backwards, skip, count);
    else if (value.type == TYPE_ZSET) copy_zset(sorter, (ZSet){value.root}, backwards, skip, count);
    else copy_set(sorter, set_of(value), skip, count);
    return true;
}

static bool weigh(Sort *sort, size_t place) {
    Sorter *sorter = &sort->sorter;
    Slice weight;
    bool found = look_up(sort, &sort->by, sorter_at(sorter, place), &weight);
    double number = 0;
    if (sort->alpha && sort->by.kind == PATTERN_ITSELF) sorter_weigh_itself(sorter, place);
    else if (sort->alpha) sorter_weigh_text(sorter, place, found ? &weight : nullptr);
    else if (!found || slice_to_double(weight, &number)) sorter_weigh_number(sorter, place, number);
    else return refuse(sort->call, "ERR One or more scores can't be converted into double");
    return true;
}

static bool put_in_order(Sort *sort) {
    if (sort->unsorted) return true;
    for (size_t place = 0; place < sorter_count(&sort->sorter); place++)
        if (!weigh(sort, place)) return false;
    sorter_sort(&sort->sorter, sort->descending);
    return true;
}

static size_t result_count(const Sort *sort) { return sort->count * sort->gets.count; }

// The result has what each GET gives for each element.
static bool result_at(Sort *sort, size_t index, Slice *text) {
    Slice element = sorter_at(&sort->sorter, sort->first + index / sort->gets.count);
    return look_up(sort, &sort->gets.items[index % sort->gets.count], element, text);
}

static void reply_result(Sort *sort) {
    reply_array(sort->call, result_count(sort));
    for (size_t i = 0; i < result_count(sort); i++) {
        Slice text;
        if (result_at(sort, i, &text)) reply_bulk(sort->call, text);
        else reply_null(sort->call);
    }
}

// False if an element is too large for a list.
static bool collect_result(Sort *sort, List *list) {
    for (size_t i = 0; i < result_count(sort); i++) {
        Slice text;
        if (!result_at(sort, i, &text)) text = SLICE("");
        if (text.size > DEQUE_ITEM_MAX) {
            deque_free(&list->items);
            return refuse(sort->call, "ERR Element too large");
        }
        list_push(list, END_BACK, text);
    }
    return true;
}

// A result that used other keys may hang on the time, through a hash field's deadline, and on a
// set's order, through equal weights. So it is journalled as it came out.
static void journal_result(Call *call, const Key *key, const List *list) {
    constexpr int ITEMS_PER_PUSH = 1024;
    JOURNAL(call, SLICE("DEL"), key->name);
    DequeCursor cursor;
    deque_cursor_open(&cursor, &list->items, END_FRONT, 0);
    Slice item;
    for (size_t i = 0; deque_cursor_next(&cursor, &item); i++) {
        if (i % ITEMS_PER_PUSH == 0) {
            call_journal_begin(call, 2 + MIN(list_count(list) - i, ITEMS_PER_PUSH));
            call_journal_arg(call, SLICE("RPUSH"));
            call_journal_arg(call, key->name);
        }
        call_journal_arg(call, item);
    }
    deque_cursor_close(&cursor);
}

static void store_result(Sort *sort, List list) {
    Call *call = sort->call;
    size_t count = list_count(&list);
    if (call_is_journalled(call) && sort->reads_other_keys) {
        const Key *key = arg_key(call, sort->store);
        if (count > 0 || key_exists(key)) journal_result(call, key, &list);
    }
    call_store(call, (Result){.value = count > 0 ? list_value(list) : value_none(),
                              .destination = sort->store,
                              .size = (int64_t)count,
                              .class = NOTIFY_LIST,
                              .event = "sortstore"});
}

static Replied run_sort(Call *call) {
    Sort sort = {.call = call, .limit = -1, .by.kind = PATTERN_ITSELF};
    List result = {};

    // Every key but the destination is opened as a read opens it.
    uint32_t flags = call->flags;
    call->flags = (flags & ~CMD_WRITE) | CMD_READONLY;
    bool ready = parse(&sort) && copy_elements(&sort) && put_in_order(&sort);
    if (ready && !sort.store) reply_result(&sort);
    bool stores = ready && sort.store && collect_result(&sort, &result);
    keys_close(call);
    call->flags = flags;

    if (stores) store_result(&sort, result);
    sorter_free(&sort.sorter);
    vector_free(&sort.gets);
    buffer_free(&sort.name);
    return REPLIED;
}

constexpr int ACL_SORT = ACL_SET | ACL_SORTEDSET | ACL_LIST | ACL_DANGEROUS;
#define SORT_SYNTAX \
    "key [BY by-pattern] [LIMIT offset count] [GET get-pattern] ... [<ASC|DESC>] [ALPHA]"

COMMAND(sort, .arity = -2, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_SORT,
        .keys = {KEY_AT(1, KEY_READS), KEYS_UNKNOWN(KEY_READS), KEYS_UNKNOWN(KEY_OVERWRITES)},
        .find_keys = find_sort_keys, .needs_gate = reads_other_keys, .may_be_heavy = true,
        .since = "1.0.0", .syntax = SORT_SYNTAX " [STORE destination]",
        .summary = "Sorts a list, set or sorted set, by its elements or by keys that they name, "
                   "and gives or stores the result.");

static Replied cmd_sort(Call *call) { return run_sort(call); }

COMMAND(sort_ro, .arity = -2, .flags = CMD_READONLY, .acl = ACL_SORT,
        .keys = {KEY_AT(1, KEY_READS), KEYS_UNKNOWN(KEY_READS)}, .needs_gate = reads_other_keys,
        .may_be_heavy = true, .since = "7.0.0", .syntax = SORT_SYNTAX,
        .summary = "As SORT, without STORE.");

static Replied cmd_sort_ro(Call *call) { return run_sort(call); }
