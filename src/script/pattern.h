// Matches Lua 5.1's patterns. Lua's own matcher can neither be interrupted nor kept off the end of
// the C stack; this one reports its work to the runner, and so a script in it can be killed.
//
// It raises Lua errors and holds nothing that would have to be freed. As in Lua, a pattern ends at
// its first zero byte, and a mistake in it is an error only once the match gets that far.
#pragma once
#include "script/sandbox.h"

constexpr ptrdiff_t CAPTURE_OPEN = -1;
constexpr ptrdiff_t CAPTURE_POSITION = -2;

typedef struct Capture {
    const char *start;
    ptrdiff_t size; // Or one of the two above.
} Capture;

typedef struct Matcher {
    lua_State *lua;
    struct Runner *runner;
    const char *start, *end; // Of the subject, which a zero byte follows.
    int depth, capture_count;
    Capture captures[LUA_MAXCAPTURES];
} Matcher;

void matcher_init(Matcher *matcher, lua_State *lua, Slice subject);

// Matches at `at` alone. Returns where the match ends, or null. `^` is the caller's to handle.
const char *matcher_try(Matcher *matcher, const char *at, const char *pattern);
