// The Lua libraries that parse what a script's caller sends. The scripts themselves are fixed.
#include <lauxlib.h>
#include <lualib.h>

#include "instance.h"

static void run_cmsgpack(Slice input) {
    instance_begin(false);
    CALL(SLICE("EVAL"),
         SLICE("pcall(cmsgpack.unpack_one, ARGV[1], 1) "
               "pcall(cmsgpack.unpack_limit, ARGV[1], 2, #ARGV[1] % 7) "
               "return {cmsgpack.unpack(cmsgpack.pack(cmsgpack.unpack(ARGV[1])))}"),
         SLICE("0"), input);
    instance_end();
}

static void seed_cmsgpack() {
    instance_begin(false);
    fuzz_add_seed(reply_contents(CALL(
        SLICE("EVAL"),
        SLICE(
            "return cmsgpack.pack({1, -200, 2^40, 0.1, 0.5, true, {a = {}}}, ('x'):rep(40), nil)"),
        SLICE("0"))));
    instance_end();
}

FUZZ_TARGET(cmsgpack, .run = run_cmsgpack, .seed = seed_cmsgpack);

// An input is a format, a number, and the bytes to unpack, with a line each.
static void run_struct(Slice input) {
    Slice format = fuzz_take_until(&input, '\n'), number = fuzz_take_until(&input, '\n');
    instance_begin(false);
    CALL(SLICE("EVAL"),
         SLICE("local format, n, bytes = unpack(ARGV) "
               "pcall(struct.size, format) "
               "pcall(struct.unpack, format, bytes, n) "
               "pcall(struct.pack, format, n, n, n, n, n, n) "
               "return struct.pack(format, struct.unpack(format, bytes))"),
         SLICE("0"), format, number, input);
    instance_end();
}

static void seed_struct() {
    fuzz_add_seed(SLICE(">bBhHlLT\n1\n0123456789012345678901234567890123456789"));
    fuzz_add_seed(SLICE("<!4 i3 x I8 f d\n-1e30\n0123456789012345678901234567890123456789"));
    fuzz_add_seed(SLICE("B c0 s c2\n2147483647\n\2abword\0cd"));
}

FUZZ_TARGET(struct, .run = run_struct, .seed = seed_struct);

#define MATCHING                                                                           \
    "local subject, pattern, replacement = unpack(ARGV) "                                  \
    "local shown = {} "                                                                    \
    "local function show(...) "                                                            \
    "  for i = 1, select('#', ...) do shown[#shown + 1] = tostring((select(i, ...))) end " \
    "end "                                                                                 \
    "show(pcall(string.find, subject, pattern)) "                                          \
    "show(pcall(string.match, subject, pattern, -3)) "                                     \
    "show(pcall(string.gsub, subject, pattern, replacement)) "                             \
    "local next_match = string.gmatch(subject, pattern) "                                  \
    "for i = 1, 3 do show(pcall(next_match)) end "                                         \
    "return table.concat(shown, '|')"

static bool lua_itself_gives(Slice expected, const Slice args[static 3]) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    lua_newtable(lua);
    for (int i = 0; i < 3; i++) {
        lua_pushlstring(lua, args[i].data, args[i].size);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setglobal(lua, "ARGV");
    bool failed = luaL_dostring(lua, MATCHING);
    Slice result;
    result.data = lua_tolstring(lua, -1, &result.size);
    bool agrees = !failed && slice_equal(result, expected);
    lua_close(lua);
    return agrees;
}

// An input is a subject, a pattern and a replacement, with a line each. They are kept short, since
// matching can take exponential time.
static void run_lua_pattern(Slice input) {
    Slice args[3];
    for (size_t i = 0; i < 3; i++) args[i] = slice_prefix(fuzz_take_until(&input, '\n'), 16);
    instance_begin(false);
    Slice reply = CALL(SLICE("EVAL"), SLICE(MATCHING), SLICE("0"), args[0], args[1], args[2]);
    bool agrees = lua_itself_gives(reply_contents(reply), args);
    ASSERT(agrees);
    instance_end();
}

static void seed_lua_pattern() {
    fuzz_add_seed(SLICE("key = (a(b))\n^(%w+)%s*=.-()$\n%2%1"));
    fuzz_add_seed(SLICE("f(a(b)) 11\n%b()[^a-c%d]?\n%0%%"));
    fuzz_add_seed(SLICE("THE the 22\n%f[%a](.)%1*\nx"));
}

FUZZ_TARGET(lua_pattern, .run = run_lua_pattern, .seed = seed_lua_pattern);
