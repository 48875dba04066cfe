// Our amendments to Lua's standard library, and to the bit library.
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/rng.h"
#include "script/lib.h"
#include "script/runner.h"

// This one needs lua.h first.
#include <lua-bitop.h>

void guard_function(lua_State *lua, const char *name, lua_CFunction guard) {
    lua_getfield(lua, -1, name);
    if (!lua_getupvalue(lua, -1, 1)) lua_pushnil(lua);
    lua_insert(lua, -2);
    lua_pushcclosure(lua, guard, 2);
    lua_setfield(lua, -2, name);
}

int load_text(lua_State *lua, Slice text, const char *chunk_name) {
    if (text.size == 0 || text.data[0] != LUA_SIGNATURE[0])
        return luaL_loadbuffer(lua, text.data, text.size, chunk_name);
    lua_pushliteral(lua, "attempt to load a binary chunk");
    return LUA_ERRSYNTAX;
}

static int return_loaded(lua_State *lua, Slice text, const char *chunk_name) {
    if (load_text(lua, text, chunk_name) == 0) return 1;
    lua_pushnil(lua);
    lua_insert(lua, -2);
    return 2;
}

static int load_string(lua_State *lua) {
    Slice text = check_slice(lua, 1);
    return return_loaded(lua, text, luaL_optstring(lua, 2, text.data));
}

// All the pieces are read first, since Lua's parser is not safe against code that runs meanwhile.
static int load_pieces(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TFUNCTION);
    const char *chunk_name = luaL_optstring(lua, 2, "=(load)");
    luaL_Buffer text;
    luaL_buffinit(lua, &text);
    for (;;) {
        lua_pushvalue(lua, 1);
        lua_call(lua, 0, 1);
        if (to_slice(lua, -1).size == 0) break;
        luaL_addvalue(&text);
    }
    lua_pop(lua, 1);
    luaL_pushresult(&text);
    return return_loaded(lua, to_slice(lua, -1), chunk_name);
}

static int return_status(lua_State *lua, int status) {
    luaL_checkstack(lua, 1, "too many results");
    lua_pushboolean(lua, status == 0);
    lua_insert(lua, 1);
    return lua_gettop(lua);
}

// The error of redis.call is a table, but pcall gives its text.
static int protected_call(lua_State *lua) {
    luaL_checkany(lua, 1);
    int status = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0);
    if (status != 0 && lua_istable(lua, 1)) {
        lua_pushliteral(lua, "err");
        lua_rawget(lua, 1);
        lua_remove(lua, lua_isstring(lua, 2) ? 1 : 2);
    }
    return return_status(lua, status);
}

// A handler of the error that kills a script would run inside the hook, where nothing can kill it.
static int handle_unless_aborting(lua_State *lua) {
    if (sandbox_of(lua)->is_aborting) return 1;
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, 1, 1);
    return 1;
}

static int guard_xpcall(lua_State *lua) {
    luaL_checkany(lua, 2);
    lua_settop(lua, 2);
    lua_pushcclosure(lua, handle_unless_aborting, 1);
    return call_guarded(lua);
}

static int guard_write(lua_State *lua) {
    if (!sandbox_push_sealed(lua, 1)) return call_guarded(lua);
    lua_pushliteral(lua, READ_ONLY_MESSAGE);
    return lua_error(lua);
}

static int guard_raw_read(lua_State *lua) {
    if (sandbox_push_sealed(lua, 1)) lua_replace(lua, 1);
    return call_guarded(lua);
}

// Its upvalues are the plain `next`, and the one that sees through proxies.
static int pairs(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_pushvalue(lua, lua_upvalueindex(sandbox_push_sealed(lua, 1) ? 2 : 1));
    lua_pushvalue(lua, 1);
    lua_pushnil(lua);
    return 3;
}

// Lua's own count of the results overflows.
static int guard_unpack(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    int64_t first = luaL_optint(lua, 2, 1), last = luaL_optint(lua, 3, lua_objlen(lua, 1));
    if (last - first >= LUAI_MAXCSTACK) return luaL_error(lua, "too many results to unpack");
    return call_guarded(lua);
}

// How the collector works is not for one script to change.
static int guard_collectgarbage(lua_State *lua) {
    Slice option = to_slice(lua, 1);
    if (!slice_is(option, "stop") && !slice_starts_with(option, SLICE("set")))
        return call_guarded(lua);
    lua_pushinteger(lua, 0);
    return 1;
}

// The generator is rand48, so that a seed gives the numbers that it gives in Redis.
typedef struct Rand48 {
    unsigned short state[3];
} Rand48;

static int seed_random(lua_State *lua) {
    runner_stray(lua);
    uint32_t seed = (uint32_t)luaL_checkinteger(lua, 1);
    *(Rand48 *)lua_touserdata(lua, lua_upvalueindex(1)) =
        (Rand48){{0x330e, (unsigned short)seed, (unsigned short)(seed >> 16)}};
    return 0;
}

static int draw_random(lua_State *lua) {
    runner_stray(lua);
    Rand48 *generator = lua_touserdata(lua, lua_upvalueindex(1));
    double fraction = (double)(nrand48(generator->state) % INT32_MAX) / INT32_MAX;
    int count = lua_gettop(lua);
    if (count > 2) return luaL_error(lua, "wrong number of arguments");
    if (count == 0) return lua_pushnumber(lua, fraction), 1;
    double low = count == 2 ? (double)luaL_checkinteger(lua, 1) : 1;
    double high = (double)luaL_checkinteger(lua, count);
    luaL_argcheck(lua, low <= high, count, "interval is empty");
    lua_pushnumber(lua, floor(fraction * (high - low + 1)) + low);
    return 1;
}

static int read_cpu_clock(lua_State *lua) {
    lua_pushnumber(lua, (double)clock() / CLOCKS_PER_SEC);
    return 1;
}

static void amend_base(lua_State *lua) {
    static const luaL_Reg replaced[] = {
        {"load", load_pieces}, {"loadstring", load_string}, {"pcall", protected_call}, {}};
    lua_pushvalue(lua, LUA_GLOBALSINDEX);
    luaL_register(lua, nullptr, replaced);
    guard_function(lua, "collectgarbage", guard_collectgarbage);
    guard_function(lua, "rawget", guard_raw_read);
    guard_function(lua, "rawset", guard_write);
    guard_function(lua, "setmetatable", guard_write);
    guard_function(lua, "unpack", guard_unpack);
    guard_function(lua, "xpcall", guard_xpcall);

    lua_getglobal(lua, "next");
    lua_insert(lua, -2);
    guard_function(lua, "next", guard_raw_read);
    lua_pop(lua, 1);
    lua_getglobal(lua, "next");
    lua_pushcclosure(lua, pairs, 2);
    lua_setglobal(lua, "pairs");
}

static void amend_math(lua_State *lua) {
    lua_getglobal(lua, "math");
    entropy_fill(lua_newuserdata(lua, sizeof(Rand48)), sizeof(Rand48));
    lua_pushvalue(lua, -1);
    lua_pushcclosure(lua, draw_random, 1);
    lua_setfield(lua, -3, "random");
    lua_pushcclosure(lua, seed_random, 1);
    lua_setfield(lua, -2, "randomseed");
}

int amend_standard_library(lua_State *lua) {
    amend_base(lua);
    amend_math(lua);
    lua_getglobal(lua, "table");
    guard_function(lua, "insert", guard_write);
    amend_string_library(lua);
    luaL_register(lua, "os", (const luaL_Reg[]){{"clock", read_cpu_clock}, {}});
    return 0;
}

// The library negates the width, and overruns its buffer for one that has no negation.
static int guard_tohex(lua_State *lua) {
    if (!lua_isnone(lua, 2)) {
        lua_pushnumber(lua, fmax(fmin(luaL_checknumber(lua, 2), 8), -8));
        lua_replace(lua, 2);
    }
    return call_guarded(lua);
}

int open_bit(lua_State *lua) {
    luaopen_bit(lua);
    lua_getglobal(lua, "bit");
    guard_function(lua, "tohex", guard_tohex);
    return 0;
}
