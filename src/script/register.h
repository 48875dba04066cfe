// What a library's code has while it loads, which is little but redis.register_function.
#pragma once
#include "script/sandbox.h"

void push_loading_globals(lua_State *lua);
