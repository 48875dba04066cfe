// The functions of Lua's string library that take patterns, on our own matcher.
#include "base/check.h"
#include "script/lib.h"
#include "script/pattern.h"
#include "script/runner.h"

static Slice between(const char *start, const char *end) {
    return (Slice){start, (size_t)(end - start)};
}

// A pattern without captures has the whole match as its first.
static void push_capture(const Matcher *matcher, int index, Slice whole) {
    lua_State *lua = matcher->lua;
    if (index >= matcher->capture_count) {
        if (index > 0) luaL_error(lua, "invalid capture index");
        push_slice(lua, whole);
        return;
    }
    Capture capture = matcher->captures[index];
    if (capture.size == CAPTURE_OPEN) luaL_error(lua, "unfinished capture");
    else if (capture.size == CAPTURE_POSITION)
        lua_pushinteger(lua, capture.start - matcher->start + 1);
    else push_slice(lua, between(capture.start, capture.start + capture.size));
}

static int push_captures(const Matcher *matcher, int least, Slice whole) {
    int count = MAX(matcher->capture_count, least);
    luaL_checkstack(matcher->lua, count, "too many captures");
    for (int i = 0; i < count; i++) push_capture(matcher, i, whole);
    return count;
}

// The first match from `at` on. Its `data` is null if there is none.
static Slice search(Matcher *matcher, const char *at, const char *pattern, bool is_anchored) {
    for (; at <= matcher->end; at++) {
        const char *end = matcher_try(matcher, at, pattern);
        if (end) return between(at, end);
        if (is_anchored) break;
    }
    return (Slice){};
}

// For find and match: reads the subject and the pattern, and returns where to start.
static const char *read_search(lua_State *lua, Matcher *matcher, Slice *pattern) {
    Slice subject = check_slice(lua, 1);
    *pattern = check_slice(lua, 2);
    matcher_init(matcher, lua, subject);
    lua_Integer size = (lua_Integer)subject.size, first = luaL_optinteger(lua, 3, 1);
    if (first < 0) first += size + 1;
    return subject.data + MIN(MAX(first, 1) - 1, size);
}

static Slice search_anchorable(Matcher *matcher, const char *at, Slice pattern) {
    bool is_anchored = pattern.data[0] == '^';
    return search(matcher, at, pattern.data + is_anchored, is_anchored);
}

static int return_nil(lua_State *lua) { return lua_pushnil(lua), 1; }

static int string_find(lua_State *lua) {
    Matcher matcher;
    Slice pattern, found;
    const char *at = read_search(lua, &matcher, &pattern);
    if (lua_toboolean(lua, 4) || !strpbrk(pattern.data, "^$*+?.([%-")) {
        found = (Slice){memmem(at, matcher.end - at, pattern.data, pattern.size), pattern.size};
        matcher.capture_count = 0;
    } else {
        found = search_anchorable(&matcher, at, pattern);
    }
    if (!found.data) return return_nil(lua);
    lua_pushinteger(lua, found.data - matcher.start + 1);
    lua_pushinteger(lua, found.data + found.size - matcher.start);
    return 2 + push_captures(&matcher, 0, found);
}

static int string_match(lua_State *lua) {
    Matcher matcher;
    Slice pattern;
    const char *at = read_search(lua, &matcher, &pattern);
    Slice found = search_anchorable(&matcher, at, pattern);
    return found.data ? push_captures(&matcher, 1, found) : return_nil(lua);
}

// Its upvalues are the subject, the pattern, and the offset at which to go on.
static int next_match(lua_State *lua) {
    Matcher matcher;
    matcher_init(&matcher, lua, to_slice(lua, lua_upvalueindex(1)));
    Slice found = search(&matcher, matcher.start + lua_tointeger(lua, lua_upvalueindex(3)),
                         lua_tostring(lua, lua_upvalueindex(2)), false);
    if (!found.data) return 0;
    lua_pushinteger(lua, found.data + MAX(found.size, 1U) - matcher.start);
    lua_replace(lua, lua_upvalueindex(3));
    return push_captures(&matcher, 1, found);
}

static int string_gmatch(lua_State *lua) {
    check_slice(lua, 1);
    check_slice(lua, 2);
    lua_settop(lua, 2);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, next_match, 3);
    return 1;
}

constexpr int AT_REPLACEMENT = 3;

// A `%` at the very end escapes the terminating zero, as it does in Lua.
static void add_template(const Matcher *matcher, luaL_Buffer *result, Slice found) {
    Slice text = to_slice(matcher->lua, AT_REPLACEMENT);
    runner_note_work(matcher->runner, matcher->lua, (ptrdiff_t)text.size);
    for (const char *at = text.data; at < text.data + text.size; at++) {
        bool is_escaped = *at == '%';
        at += is_escaped;
        if (!is_escaped || *at < '0' || *at > '9') {
            luaL_addchar(result, *at);
            continue;
        }
        if (*at == '0') push_slice(matcher->lua, found);
        else push_capture(matcher, *at - '1', found);
        luaL_addvalue(result);
    }
}

static void add_looked_up(const Matcher *matcher, luaL_Buffer *result, Slice found) {
    lua_State *lua = matcher->lua;
    if (lua_istable(lua, AT_REPLACEMENT)) {
        push_capture(matcher, 0, found);
        lua_gettable(lua, AT_REPLACEMENT);
    } else {
        lua_pushvalue(lua, AT_REPLACEMENT);
        lua_call(lua, push_captures(matcher, 1, found), 1);
    }
    if (!lua_toboolean(lua, -1)) {
        lua_pop(lua, 1);
        push_slice(lua, found);
    }
    if (!lua_isstring(lua, -1))
        luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
    luaL_addvalue(result);
}

static int string_gsub(lua_State *lua) {
    Matcher matcher;
    matcher_init(&matcher, lua, check_slice(lua, 1));
    Slice pattern = check_slice(lua, 2);
    bool has_template = lua_isstring(lua, AT_REPLACEMENT);
    int most = luaL_optint(lua, 4, INT32_MAX), count = 0;
    luaL_argcheck(lua,
                  has_template || lua_istable(lua, AT_REPLACEMENT) ||
                      lua_isfunction(lua, AT_REPLACEMENT),
                  AT_REPLACEMENT, "string/function/table expected");
    if (pattern.data[0] == '^') most = MIN(most, 1);

    luaL_Buffer result;
    luaL_buffinit(lua, &result);
    const char *copied = matcher.start;
    ASSERT(copied);
    for (const char *at = copied; count < most; count++) {
        Slice found = search_anchorable(&matcher, at, pattern);
        if (!found.data) break;
        luaL_addlstring(&result, copied, (size_t)(found.data - copied));
        (has_template ? add_template : add_looked_up)(&matcher, &result, found);
        copied = found.data + found.size;
        at = found.data + MAX(found.size, 1U);
    }
    luaL_addlstring(&result, copied, (size_t)(matcher.end - copied));
    luaL_pushresult(&result);
    lua_pushinteger(lua, count);
    return 2;
}

void amend_string_library(lua_State *lua) {
    static const luaL_Reg replaced[] = {{"find", string_find},     {"match", string_match},
                                        {"gmatch", string_gmatch}, {"gfind", string_gmatch},
                                        {"gsub", string_gsub},     {}};
    luaL_register(lua, "string", replaced);
}
