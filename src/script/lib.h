// The Lua libraries that scripts have. Each opener defines its global.
#pragma once
#include "script/sandbox.h"

int open_bit(lua_State *lua);
int open_cjson(lua_State *lua);
int open_cmsgpack(lua_State *lua);
int open_struct(lua_State *lua);

// Replaces what in Lua's own libraries would let a script leave the sandbox, affect later scripts
// or crash the process, and what Redis has changed.
int amend_standard_library(lua_State *lua);
void amend_string_library(lua_State *lua); // A part of that.

// As luaL_loadbuffer, but refuses bytecode, which Lua does not verify.
int load_text(lua_State *lua, Slice text, const char *chunk_name);

// Replaces a function of the table on top with `guard`, which ends in call_guarded. The two share
// a stack frame, so the original must have no upvalue but, optionally, one of its own.
void guard_function(lua_State *lua, const char *name, lua_CFunction guard);

static inline int call_guarded(lua_State *lua) {
    return lua_tocfunction(lua, lua_upvalueindex(2))(lua);
}
