#include "script/pattern.h"

#include <ctype.h>

#include "script/runner.h"

// Each repetition and each end of a capture takes a frame of the C stack.
constexpr int DEPTH_MAX = 2000 + 2 * LUA_MAXCAPTURES + 1;

void matcher_init(Matcher *matcher, lua_State *lua, Slice subject) {
    matcher->lua = lua;
    matcher->runner = runner_of(lua);
    matcher->start = subject.data;
    matcher->end = subject.data + subject.size;
}

[[noreturn]] static void fail(const Matcher *matcher, const char *message) {
    luaL_error(matcher->lua, "%s", message);
    __builtin_unreachable();
}

static void note_work(const Matcher *matcher, ptrdiff_t bytes) {
    runner_note_work(matcher->runner, matcher->lua, bytes);
}

// ---- Items, which match one byte each

// The part of the pattern that is a literal, a `.`, a class or a set.
typedef struct Item {
    const char *start, *end;
} Item;

static Item item_at(const Matcher *matcher, const char *start) {
    const char *at = start + 1;
    if (*start == '%' && !*at++) fail(matcher, "malformed pattern (ends with '%')");
    if (*start != '[') return (Item){start, at};
    at += *at == '^';
    // A set is never empty, so a bracket that comes first is a member.
    for (const char *first = at; at == first || *at != ']'; at += at[0] == '%' && at[1] ? 2 : 1)
        if (!*at) fail(matcher, "malformed pattern (missing ']')");
    return (Item){start, at + 1};
}

static bool class_has(uint8_t name, uint8_t byte) {
    bool has;
    switch (name | ('a' - 'A')) {
    case 'a': has = isalpha(byte); break;
    case 'c': has = iscntrl(byte); break;
    case 'd': has = isdigit(byte); break;
    case 'l': has = islower(byte); break;
    case 'p': has = ispunct(byte); break;
    case 's': has = isspace(byte); break;
    case 'u': has = isupper(byte); break;
    case 'w': has = isalnum(byte); break;
    case 'x': has = isxdigit(byte); break;
    case 'z': has = byte == 0; break;
    default: return name == byte;
    }
    return has == (name >= 'a');
}

static bool set_has(Item set, uint8_t byte) {
    const uint8_t *at = (const uint8_t *)set.start + 1, *end = (const uint8_t *)set.end - 1;
    bool is_negated = *at == '^', has = false;
    for (at += is_negated; at < end && !has;) {
        int size = at[0] == '%' ? 2 : at[1] == '-' && at + 2 < end ? 3 : 1;
        has = size == 2 ? class_has(at[1], byte) : at[0] <= byte && byte <= at[size - 1];
        at += size;
    }
    return has != is_negated;
}

static inline bool item_matches(const Matcher *matcher, Item item, const char *at) {
    note_work(matcher, item.end - item.start);
    if (at == matcher->end) return false;
    if (*item.start == '%') return class_has(item.start[1], *at);
    if (*item.start == '[') return set_has(item, *at);
    return *item.start == '.' || *item.start == *at;
}

// ---- What leaves no choice. Each moves `*pattern` past itself, and returns the new place or null.

static const char *match_balanced(const Matcher *matcher, const char *at, const char **pattern) {
    const char *pair = *pattern + 2, *start = at;
    if (!pair[0] || !pair[1]) fail(matcher, "unbalanced pattern");
    *pattern = pair + 2;
    if (*at != pair[0]) return nullptr;
    size_t open = 1;
    for (at++; at < matcher->end && open > 0; at++) {
        if (*at == pair[1]) open--;
        else open += *at == pair[0];
    }
    note_work(matcher, at - start);
    return open == 0 ? at : nullptr;
}

static const char *match_frontier(const Matcher *matcher, const char *at, const char **pattern) {
    if ((*pattern)[2] != '[') fail(matcher, "missing '[' after '%f' in pattern");
    Item set = item_at(matcher, *pattern + 2);
    *pattern = set.end;
    note_work(matcher, set.end - set.start);
    return !set_has(set, at == matcher->start ? 0 : at[-1]) && set_has(set, *at) ? at : nullptr;
}

static const char *match_captured(const Matcher *matcher, const char *at, const char **pattern) {
    int index = (*pattern)[1] - '1';
    *pattern += 2;
    if (index < 0 || index >= matcher->capture_count ||
        matcher->captures[index].size == CAPTURE_OPEN)
        fail(matcher, "invalid capture index");
    Capture capture = matcher->captures[index];
    if (capture.size == CAPTURE_POSITION || capture.size > matcher->end - at) return nullptr;
    note_work(matcher, 1 + capture.size);
    return memcmp(at, capture.start, (size_t)capture.size) == 0 ? at + capture.size : nullptr;
}

// ---- What may have to be taken back. Each goes on to the end of the pattern.

static const char *match_rest(Matcher *matcher, const char *at, const char *pattern);

static const char *attempt(Matcher *matcher, const char *at, const char *pattern) {
    if (++matcher->depth > DEPTH_MAX) fail(matcher, "pattern too complex");
    note_work(matcher, 1);
    const char *end = match_rest(matcher, at, pattern);
    matcher->depth--;
    return end;
}

static const char *open_capture(Matcher *matcher, const char *at, const char *pattern) {
    if (matcher->capture_count == LUA_MAXCAPTURES) fail(matcher, "too many captures");
    bool is_position = pattern[1] == ')';
    matcher->captures[matcher->capture_count++] =
        (Capture){at, is_position ? CAPTURE_POSITION : CAPTURE_OPEN};
    const char *end = attempt(matcher, at, pattern + 1 + is_position);
    matcher->capture_count -= !end;
    return end;
}

static const char *close_capture(Matcher *matcher, const char *at, const char *pattern) {
    for (int i = matcher->capture_count - 1; i >= 0; i--) {
        Capture *capture = &matcher->captures[i];
        if (capture->size != CAPTURE_OPEN) continue;
        capture->size = at - capture->start;
        const char *end = attempt(matcher, at, pattern + 1);
        if (!end) capture->size = CAPTURE_OPEN;
        return end;
    }
    fail(matcher, "invalid pattern capture");
}

static const char *repeat_most(Matcher *matcher, const char *at, Item item) {
    ptrdiff_t least = *item.end == '+', most = *item.end == '?' ? 1 : PTRDIFF_MAX, count = 0;
    while (count < most && item_matches(matcher, item, at + count)) count++;
    const char *end = nullptr;
    for (; count >= least && !end; count--) end = attempt(matcher, at + count, item.end + 1);
    return end;
}

static const char *repeat_least(Matcher *matcher, const char *at, Item item) {
    for (;; at++) {
        const char *end = attempt(matcher, at, item.end + 1);
        if (end || !item_matches(matcher, item, at)) return end;
    }
}

static const char *match_rest(Matcher *matcher, const char *at, const char *pattern) {
    while (at && *pattern) {
        if (*pattern == '(') return open_capture(matcher, at, pattern);
        if (*pattern == ')') return close_capture(matcher, at, pattern);
        if (*pattern == '$' && !pattern[1]) return at == matcher->end ? at : nullptr;
        uint8_t escaped = *pattern == '%' ? pattern[1] : 0;
        if (escaped == 'b') at = match_balanced(matcher, at, &pattern);
        else if (escaped == 'f') at = match_frontier(matcher, at, &pattern);
        else if (escaped >= '0' && escaped <= '9') at = match_captured(matcher, at, &pattern);
        else {
            Item item = item_at(matcher, pattern);
            pattern = item.end;
            if (*pattern == '-') return repeat_least(matcher, at, item);
            if (*pattern == '*' || *pattern == '+' || *pattern == '?')
                return repeat_most(matcher, at, item);
            at = item_matches(matcher, item, at) ? at + 1 : nullptr;
        }
    }
    return at;
}

const char *matcher_try(Matcher *matcher, const char *at, const char *pattern) {
    matcher->depth = matcher->capture_count = 0;
    return attempt(matcher, at, pattern);
}
