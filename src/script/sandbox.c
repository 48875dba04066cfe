#include "script/sandbox.h"

#include <lualib.h>

#include "base/check.h"
#include "base/mem.h"
#include "base/setting.h"
#include "script/lib.h"

SETTING(memory_limit, .name = "script-memory-limit", .kind = SETTING_BYTES, .initial = "1gb",
        .min = 1 << 20, .max = INT32_MAX,
        .summary = "The most memory that scripts and functions may hold, all together.");

constexpr int GARBAGE_KEPT_BYTES = 4 << 20;
constexpr int SPARES_MAX = 2048;

// Its address is the key under which a proxy's metatable has the sealed table.
static const char sealed_key;

size_t sandbox_memory_limit() { return (size_t)setting_number(&memory_limit); }

static size_t limit_of(const Sandbox *sandbox) {
    size_t limit = sandbox_memory_limit();
    return MIN(limit, sandbox->own_limit_bytes);
}

static void *take_block(Sandbox *sandbox, size_t size) {
    size_t size_class = (size - 1) / SPARE_STEP;
    if (size_class >= SPARE_CLASSES) return mem_alloc(size);
    Spares *spares = &sandbox->spares[size_class];
    void **block = spares->first;
    if (!block) return mem_alloc((size_class + 1) * SPARE_STEP);
    *spares = (Spares){*block, spares->count - 1};
    return block;
}

static void give_block(Sandbox *sandbox, void **block, size_t size) {
    size_t size_class = (size - 1) / SPARE_STEP;
    if (size_class >= SPARE_CLASSES || sandbox->spares[size_class].count == SPARES_MAX) {
        mem_free(block);
        return;
    }
    Spares *spares = &sandbox->spares[size_class];
    *block = spares->first;
    *spares = (Spares){block, spares->count + 1};
}

static void *allocate(void *context, void *memory, size_t old_size, size_t size) {
    Sandbox *sandbox = context;
    size_t used_bytes = sandbox->used_bytes - old_size + size;
    if (UNLIKELY(used_bytes > sandbox->limit_bytes) && size > old_size) {
        sandbox->has_run_out = true;
        return nullptr;
    }
    sandbox->used_bytes = used_bytes;
    if (!memory) return size > 0 ? take_block(sandbox, size) : nullptr;
    // Rounded up, so that it can be a spare later.
    if (size > 0) return mem_realloc(memory, (size + SPARE_STEP - 1) / SPARE_STEP * SPARE_STEP);
    give_block(sandbox, memory, old_size);
    return nullptr;
}

static int refuse_change(lua_State *lua) { return luaL_error(lua, READ_ONLY_MESSAGE); }

static int refuse_absent_name(lua_State *lua) {
    return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                      luaL_checkstring(lua, 2));
}

void sandbox_make_strict(lua_State *lua) {
    lua_newtable(lua);
    lua_pushcfunction(lua, refuse_absent_name);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
}

void sandbox_seal(lua_State *lua) {
    int table = lua_gettop(lua);
    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushvalue(lua, table);
    lua_setfield(lua, -2, "__index");
    lua_pushcfunction(lua, refuse_change);
    lua_setfield(lua, -2, "__newindex");
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_pushlightuserdata(lua, (void *)&sealed_key);
    lua_pushvalue(lua, table);
    lua_rawset(lua, -3);
    lua_setmetatable(lua, -2);
    lua_replace(lua, table);
}

bool sandbox_push_sealed(lua_State *lua, int index) {
    if (LIKELY(!lua_getmetatable(lua, index))) return false;
    lua_pushlightuserdata(lua, (void *)&sealed_key);
    lua_rawget(lua, -2);
    lua_remove(lua, -2);
    if (lua_istable(lua, -1)) return true;
    lua_pop(lua, 1);
    return false;
}

void sandbox_show_globals(lua_State *lua) {
    lua_getmetatable(lua, LUA_GLOBALSINDEX);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 1);
}

// Has getmetatable give a read-only stand-in, whose __index is the global of that name, if any.
static void seal_metatable(lua_State *lua, int index, const char *methods) {
    lua_getmetatable(lua, index);
    lua_newtable(lua);
    if (methods) {
        lua_getfield(lua, SLOT_GLOBALS, methods);
        lua_setfield(lua, -2, "__index");
    }
    sandbox_seal(lua);
    lua_setfield(lua, -2, "__metatable");
    lua_pop(lua, 1);
}

// Scripts get these of the globals that the libraries define, and no others.
static const char *const shown_globals[] = {
    "_VERSION", "assert", "bit",    "cjson", "cmsgpack",     "collectgarbage", "coroutine",
    "error",    "gcinfo", "ipairs", "load",  "getmetatable", "loadstring",     "math",
    "next",     "os",     "pairs",  "pcall", "rawequal",     "rawget",         "rawset",
    "select",   "string", "struct", "table", "setmetatable", "tonumber",       "tostring",
    "type",     "unpack", "xpcall"};

static void push_globals(lua_State *lua) {
    // Roomy, since a name that shares its slot with another takes longer to find.
    lua_createtable(lua, 0, 256);
    for (size_t i = 0; i < COUNT_OF(shown_globals); i++) {
        lua_getglobal(lua, shown_globals[i]);
        ASSERT(!lua_isnil(lua, -1));
        if (lua_istable(lua, -1)) sandbox_seal(lua);
        lua_setfield(lua, -2, shown_globals[i]);
    }
    sandbox_make_strict(lua);
}

void sandbox_open(Sandbox *sandbox) {
    *sandbox = (Sandbox){.limit_bytes = SIZE_MAX, .own_limit_bytes = SIZE_MAX};
    lua_State *lua = sandbox->lua = lua_newstate(allocate, sandbox);
    const lua_CFunction openers[] = {luaopen_base,  luaopen_table, luaopen_string,
                                     luaopen_math,  open_bit,      open_cjson,
                                     open_cmsgpack, open_struct,   amend_standard_library};
    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        lua_pushcfunction(lua, openers[i]);
        lua_call(lua, 0, 0);
    }
    push_globals(lua);
    lua_pushliteral(lua, "");
    seal_metatable(lua, -1, "string");
    lua_pop(lua, 1);
    lua_pushvalue(lua, SLOT_GLOBALS);
    sandbox_seal(lua);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, SLOT_GLOBALS, "_G");
    lua_replace(lua, LUA_GLOBALSINDEX);
    seal_metatable(lua, LUA_GLOBALSINDEX, nullptr);

    const char *const names[] = {
        "KEYS", "ARGV", "err", "ok", "double", "big_number", "verbatim_string", "map", "set"};
    for (size_t i = 0; i < COUNT_OF(names); i++) lua_pushstring(lua, names[i]);
    ASSERT(lua_gettop(lua) == SLOT_SET_NAME && lua_checkstack(lua, LUA_MINSTACK));
}

void sandbox_close(Sandbox *sandbox) {
    lua_close(sandbox->lua);
    for (size_t size_class = 0; size_class < SPARE_CLASSES; size_class++)
        while (sandbox->spares[size_class].first)
            mem_free(take_block(sandbox, (size_class + 1) * SPARE_STEP));
    buffer_free(&sandbox->scratch);
}

bool sandbox_compile(Sandbox *sandbox, Slice text, const char *chunk_name) {
    sandbox->limit_bytes = limit_of(sandbox);
    int status = load_text(sandbox->lua, text, chunk_name);
    sandbox->limit_bytes = SIZE_MAX;
    if (status == LUA_ERRMEM) sandbox_collect(sandbox);
    return status == 0;
}

int sandbox_call(Sandbox *sandbox, int arg_count) {
    sandbox->limit_bytes = limit_of(sandbox);
    int status = lua_pcall(sandbox->lua, arg_count, 1, SLOT_ERROR_HANDLER);
    sandbox->limit_bytes = SIZE_MAX;
    sandbox->is_aborting = false;
    return status;
}

void sandbox_collect(Sandbox *sandbox) {
    // A collection may allocate, and must not fail half-way.
    size_t limit_bytes = sandbox->limit_bytes;
    sandbox->limit_bytes = SIZE_MAX;
    lua_gc(sandbox->lua, LUA_GCCOLLECT, 0);
    sandbox->limit_bytes = limit_bytes;
    sandbox->collected_bytes = sandbox->used_bytes;
}

void sandbox_tidy(Sandbox *sandbox) {
    buffer_clear(&sandbox->scratch);
    size_t live = sandbox->collected_bytes, limit = limit_of(sandbox);
    size_t threshold = MIN(2 * live + GARBAGE_KEPT_BYTES, (live + limit) / 2);
    if (UNLIKELY(sandbox->used_bytes > threshold)) sandbox_collect(sandbox);
}
