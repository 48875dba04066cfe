// Replies as Lua values, and Lua values as replies.
#pragma once
#include "commands/call.h"
#include "script/sandbox.h"

// Pushes a reply that a handler wrote.
void push_reply(lua_State *lua, Slice reply);

// Pushes {err = text}. A counted error is in the statistics already.
void push_error(lua_State *lua, Slice text, bool is_counted);

// Pops a script's result, outside any Lua call, and sends it. Only a script that has chosen RESP3
// returns booleans as such.
Replied reply_from_lua(Call *call, lua_State *lua, bool script_speaks_resp3);

// Sends an error for the table on top, which it keeps.
Replied reply_script_error(Call *call, lua_State *lua, Slice text);
