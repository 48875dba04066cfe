// The `redis` table of scripts, which is also named `server`.
#pragma once
#include "script/sandbox.h"

// Adds it to the sandbox's globals.
void api_open(lua_State *lua);

// Pushes a table with the part of it that a library's code may use while it loads.
void api_push_basics(lua_State *lua);

// Pops a table, seals it, and stores it under both names in the table at the absolute `index`.
void api_publish(lua_State *lua, int index);

// Raises the error with the code ERR.
int api_fail(lua_State *lua, const char *message);
