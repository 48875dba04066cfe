// lua-cjson, kept within bounds. It works in memory of its own, which it counts in an int.
#include "script/lib.h"
#include "script/runner.h"

// This one needs lua.h first.
#include <lua-cjson.h>

constexpr int NESTING_MAX = 2000; // Twice what cjson allows unless it is told otherwise.
constexpr int SCALAR_BYTES = 32;
constexpr int ESCAPE_BYTES = 6; // What one byte of a string may become.
constexpr int TEXT_MAX = 1 << 30;

typedef struct Measure {
    double room;
    bool fills_gaps; // With nulls, however sparse an array is.
} Measure;

// Takes the most that the value on top can need from the room, and stops when that is used up.
static void measure_value(lua_State *lua, Measure *measure, int depth);

static void measure_table(lua_State *lua, Measure *measure, int depth) {
    if (!lua_checkstack(lua, 3)) depth = NESTING_MAX;
    if (depth == NESTING_MAX)
        luaL_error(lua, "Cannot serialise, excessive nesting (%d)", NESTING_MAX / 2 + 1);
    double last_index = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        if (lua_type(lua, -2) == LUA_TSTRING)
            measure->room -= ESCAPE_BYTES * (double)lua_objlen(lua, -2);
        else if (measure->fills_gaps) last_index = MAX(last_index, lua_tonumber(lua, -2));
        measure_value(lua, measure, depth + 1);
    }
    measure->room -= last_index * (double)strlen("null,");
}

static void measure_value(lua_State *lua, Measure *measure, int depth) {
    int type = lua_type(lua, -1);
    measure->room -= SCALAR_BYTES;
    if (type == LUA_TSTRING) measure->room -= ESCAPE_BYTES * (double)lua_objlen(lua, -1);
    else if (type == LUA_TTABLE) measure_table(lua, measure, depth);
    if (measure->room < 0) luaL_error(lua, "Cannot serialise, value too large");
}

static int guard_setting(lua_State *lua) {
    runner_stray(lua);
    if (lua_gettop(lua) > 0) runner_of(lua)->has_configured_cjson = true;
    return call_guarded(lua);
}

// Whether any script has changed when an array counts as too sparse.
#define SPARSE_ARRAYS_KEY "cjson.sparse"

static int guard_sparse_array(lua_State *lua) {
    runner_stray(lua);
    if (lua_gettop(lua) > 1) {
        lua_pushboolean(lua, true);
        lua_setfield(lua, LUA_REGISTRYINDEX, SPARSE_ARRAYS_KEY);
    }
    return guard_setting(lua);
}

static int guard_encode(lua_State *lua) {
    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
    lua_getfield(lua, LUA_REGISTRYINDEX, SPARSE_ARRAYS_KEY);
    Measure measure = {(double)MIN(sandbox_memory_limit(), TEXT_MAX), lua_toboolean(lua, -1)};
    lua_pop(lua, 1);
    measure_value(lua, &measure, 0);
    return call_guarded(lua);
}

static int guard_new(lua_State *lua);

static void guard_module(lua_State *lua) {
    static const char *const settings[] = {"decode_invalid_numbers", "decode_max_depth",
                                           "encode_invalid_numbers", "encode_keep_buffer",
                                           "encode_max_depth",       "encode_number_precision"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) guard_function(lua, settings[i], guard_setting);
    guard_function(lua, "encode", guard_encode);
    guard_function(lua, "encode_sparse_array", guard_sparse_array);
    guard_function(lua, "new", guard_new);
}

static int guard_new(lua_State *lua) {
    call_guarded(lua);
    guard_module(lua);
    return 1;
}

int open_cjson(lua_State *lua) {
    luaopen_cjson(lua);
    guard_module(lua);
    lua_setglobal(lua, "cjson");
    return 0;
}
