#include "script/register.h"

#include "script/api.h"
#include "script/functions.h"
#include "script/shebang.h"

// Where register_function has its arguments, whichever way they were given.
enum { AT_NAME = 1, AT_CALLBACK, AT_DESCRIPTION, AT_FLAGS, AT_TABLE };

typedef struct Parameter {
    const char *name;
    int index, type;
    const char *wrong_type;
} Parameter;

static const Parameter parameters[] = {
    {"function_name", AT_NAME, LUA_TSTRING,
     "function_name argument given to redis.register_function must be a string"},
    {"callback", AT_CALLBACK, LUA_TFUNCTION,
     "callback argument given to redis.register_function must be a function"},
    {"description", AT_DESCRIPTION, LUA_TSTRING,
     "description argument given to redis.register_function must be a string"},
    {"flags", AT_FLAGS, LUA_TTABLE,
     "flags argument to redis.register_function must be a table representing function flags"},
};

// Pops the value of a named argument into its place.
static void take_named(lua_State *lua) {
    Slice name = lua_type(lua, -2) == LUA_TSTRING ? to_slice(lua, -2) : SLICE("");
    for (const Parameter *row = parameters; row < parameters + COUNT_OF(parameters); row++) {
        if (!slice_is(name, row->name)) continue;
        if (lua_type(lua, -1) != row->type) api_fail(lua, row->wrong_type);
        lua_replace(lua, row->index);
        return;
    }
    api_fail(lua, "unknown argument given to redis.register_function");
}

static void spread_named(lua_State *lua) {
    if (!lua_istable(lua, 1))
        api_fail(lua, "calling redis.register_function with a single argument is only applicable "
                      "to Lua table (representing named arguments).");
    while (lua_gettop(lua) < AT_TABLE) {
        lua_pushnil(lua);
        lua_insert(lua, 1);
    }
    for (lua_pushnil(lua); lua_next(lua, AT_TABLE);) take_named(lua);
    if (lua_isnil(lua, AT_NAME))
        api_fail(lua, "redis.register_function must get a function name argument");
    if (lua_isnil(lua, AT_CALLBACK))
        api_fail(lua, "redis.register_function must get a callback argument");
}

static void check_positional(lua_State *lua) {
    if (lua_gettop(lua) != 2) api_fail(lua, "wrong number of arguments to redis.register_function");
    if (!lua_isstring(lua, AT_NAME))
        api_fail(lua, "first argument to redis.register_function must be a string");
    if (!lua_isfunction(lua, AT_CALLBACK))
        api_fail(lua, "second argument to redis.register_function must be a function");
    lua_settop(lua, AT_FLAGS);
}

static unsigned read_flags(lua_State *lua) {
    unsigned flags = 0;
    if (lua_isnil(lua, AT_FLAGS)) return flags;
    for (int i = 1; lua_rawgeti(lua, AT_FLAGS, i), !lua_isnil(lua, -1); lua_pop(lua, 1), i++)
        if (!script_flag_add(to_slice(lua, -1), &flags)) api_fail(lua, "unknown flag given");
    return flags;
}

static int register_function(lua_State *lua) {
    Run *run = runner_of(lua)->run;
    if (run->call)
        return api_fail(lua, "redis.register_function can only be called on FUNCTION LOAD command");
    Loading *loading = CONTAINER_OF(run, Loading, run);
    if (lua_gettop(lua) == 1) spread_named(lua);
    else check_positional(lua);
    Function function = {.flags = read_flags(lua)};
    Slice name = to_slice(lua, AT_NAME);
    const char *mistake = functions_check_name(loading, name);
    if (mistake) return api_fail(lua, mistake);

    // This is the last step that can raise an error, and so comes before the copies.
    lua_pushvalue(lua, AT_CALLBACK);
    function.reference = luaL_ref(lua, LUA_REGISTRYINDEX);
    function.name = mem_copy_text(name);
    if (!lua_isnil(lua, AT_DESCRIPTION))
        function.description = mem_copy_text(to_slice(lua, AT_DESCRIPTION));
    functions_register(loading, function);
    return 0;
}

void push_loading_globals(lua_State *lua) {
    lua_newtable(lua);
    int globals = lua_gettop(lua);
    api_push_basics(lua);
    lua_pushcfunction(lua, register_function);
    lua_setfield(lua, -2, "register_function");
    sandbox_make_strict(lua);
    api_publish(lua, globals);
    sandbox_make_strict(lua);
}
