#include "script/convert.h"

#include <stdlib.h>

#include "commands/reply.h"

constexpr int REPLY_NESTING_MAX = 1000;
constexpr int VERBATIM_PREFIX = sizeof "txt:" - 1;

#define COUNTED_FIELD "ignore_error_stats_update"

// The replies are our own, so these readers trust them.
static int64_t take_integer(const char **next) {
    const char *at = *next;
    bool is_negative = *at == '-';
    uint64_t magnitude = 0;
    for (at += is_negative; *at != '\r'; at++) magnitude = magnitude * 10 + (uint64_t)(*at - '0');
    *next = at + 2;
    return (int64_t)(is_negative ? -magnitude : magnitude);
}

static Slice take_bytes(const char **next, size_t size) {
    Slice bytes = {*next, size};
    *next += size + 2;
    return bytes;
}

static Slice take_line(const char **next) {
    size_t size = 0;
    while ((*next)[size] != '\r') size++;
    return take_bytes(next, size);
}

// Replaces the value on top with a table that has it as its one field.
static void wrap(lua_State *lua, const char *field) {
    lua_createtable(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, field);
}

void push_error(lua_State *lua, Slice text, bool is_counted) {
    push_slice(lua, text);
    wrap(lua, "err");
    if (!is_counted) return;
    lua_pushboolean(lua, true);
    lua_setfield(lua, -2, COUNTED_FIELD);
}

static void push_next(lua_State *lua, const char **next);

static void push_aggregate(lua_State *lua, const char **next, char type) {
    int64_t count = take_integer(next);
    if (count < 0) {
        lua_pushboolean(lua, false);
        return;
    }
    luaL_checkstack(lua, 4, "reply too deep");
    bool is_array = type != '%' && type != '~';
    lua_createtable(lua, is_array ? (int)count : 0, 0);
    for (int64_t i = 1; i <= count; i++) {
        push_next(lua, next);
        if (type == '%') push_next(lua, next);
        else if (type == '~') lua_pushboolean(lua, true);
        if (is_array) lua_rawseti(lua, -2, (int)i);
        else lua_rawset(lua, -3);
    }
    if (!is_array) wrap(lua, type == '%' ? "map" : "set");
}

static void push_verbatim(lua_State *lua, Slice text) {
    push_slice(lua, slice_from(text, VERBATIM_PREFIX));
    wrap(lua, "string");
    push_slice(lua, slice_prefix(text, VERBATIM_PREFIX - 1));
    lua_setfield(lua, -2, "format");
    wrap(lua, "verbatim_string");
}

static void push_next(lua_State *lua, const char **next) {
    char type = *(*next)++;
    switch (type) {
    case ':': lua_pushnumber(lua, (double)take_integer(next)); break;
    case '$': {
        int64_t size = take_integer(next);
        if (size < 0) lua_pushboolean(lua, false);
        else push_slice(lua, take_bytes(next, (size_t)size));
        break;
    }
    case '+':
    case '(':
        push_slice(lua, take_line(next));
        wrap(lua, type == '+' ? "ok" : "big_number");
        break;
    case '-': push_error(lua, take_line(next), true); break;
    case '#': lua_pushboolean(lua, take_line(next).data[0] == 't'); break;
    case '_':
        take_line(next);
        lua_pushnil(lua);
        break;
    case ',':
        lua_pushnumber(lua, strtod(take_line(next).data, nullptr));
        wrap(lua, "double");
        break;
    case '=': push_verbatim(lua, take_bytes(next, (size_t)take_integer(next))); break;
    default: push_aggregate(lua, next, type);
    }
}

void push_reply(lua_State *lua, Slice reply) {
    const char *next = reply.size > 0 ? reply.data : "$-1\r\n";
    push_next(lua, &next);
}

// Tables may refer to themselves, or many times to one another, so a small value can stand for an
// endless reply.
typedef struct Sender {
    Call *call;
    lua_State *lua;
    bool has_booleans;
    size_t end_max; // Of the output.
    int depth;
    const char *failure;
} Sender;

// Pushes a field of the table on top if it has the type. Metatables have no say.
static bool push_field(lua_State *lua, int name_slot, int type) {
    lua_pushvalue(lua, name_slot);
    lua_rawget(lua, -2);
    if (lua_type(lua, -1) == type) return true;
    lua_pop(lua, 1);
    return false;
}

static bool push_named_field(lua_State *lua, const char *name, int type) {
    lua_pushstring(lua, name);
    bool found = (lua_rawget(lua, -2), lua_type(lua, -1) == type);
    if (!found) lua_pop(lua, 1);
    return found;
}

Replied reply_script_error(Call *call, lua_State *lua, Slice text) {
    if (lua_istable(lua, -1) && push_named_field(lua, COUNTED_FIELD, LUA_TBOOLEAN)) {
        lua_pop(lua, 1);
        call->failed = true;
        resp_error(call->out, text);
        return REPLIED;
    }
    char *copy = mem_copy_text(text);
    reply_error(call, copy);
    mem_free(copy);
    return REPLIED;
}

static void send_and_pop(Sender *sender);

static void send_big_number(RespWriter out, Slice digits) {
    size_t start = resp_mark(out);
    if (out.resp3) resp_status(out, digits);
    else resp_bulk(out, digits);
    if (out.resp3) out.buffer->data[start] = '(';
}

// Returns false, having sent nothing, unless the table on top has a format and a string.
static bool send_verbatim(lua_State *lua, RespWriter out) {
    if (!push_named_field(lua, "format", LUA_TSTRING)) return false;
    Slice format = to_slice(lua, -1);
    lua_pop(lua, 1);
    if (!push_named_field(lua, "string", LUA_TSTRING)) return false;
    Slice text = to_slice(lua, -1);
    resp_verbatim(out, text);
    if (out.resp3) {
        char *prefix = out.buffer->data + out.buffer->size - 2 - text.size - VERBATIM_PREFIX;
        memset(prefix, ' ', VERBATIM_PREFIX - 1);
        memcpy(prefix, format.data, MIN(format.size, VERBATIM_PREFIX - 1));
    }
    return true;
}

static void send_pairs(Sender *sender, bool with_values) {
    lua_State *lua = sender->lua;
    size_t mark = reply_mark(sender->call), count = 0;
    for (lua_pushnil(lua); !sender->failure && lua_next(lua, -2); count++) {
        lua_pushvalue(lua, -2);
        send_and_pop(sender);
        if (with_values) send_and_pop(sender);
        else lua_pop(lua, 1);
    }
    if (with_values) reply_map_at(sender->call, mark, count);
    else reply_set_at(sender->call, mark, count);
}

// An array ends at its first nil.
static void send_array(Sender *sender) {
    lua_State *lua = sender->lua;
    size_t mark = reply_mark(sender->call);
    int count = 0;
    for (; !sender->failure && (lua_rawgeti(lua, -1, count + 1), !lua_isnil(lua, -1)); count++)
        send_and_pop(sender);
    reply_array_at(sender->call, mark, (size_t)count);
}

// May leave values above the table.
static void send_table(Sender *sender) {
    lua_State *lua = sender->lua;
    Call *call = sender->call;
    int table = lua_gettop(lua);
    if (push_field(lua, SLOT_ERR_NAME, LUA_TSTRING)) {
        Slice text = to_slice(lua, -1);
        lua_pop(lua, 1);
        reply_script_error(call, lua, text);
    } else if (push_field(lua, SLOT_OK_NAME, LUA_TSTRING)) {
        reply_status(call, lua_tostring(lua, -1));
    } else if (push_field(lua, SLOT_DOUBLE_NAME, LUA_TNUMBER)) {
        reply_double(call, lua_tonumber(lua, -1));
    } else if (push_field(lua, SLOT_BIG_NUMBER_NAME, LUA_TSTRING)) {
        send_big_number(call->out, to_slice(lua, -1));
    } else if (!push_field(lua, SLOT_VERBATIM_NAME, LUA_TTABLE) || !send_verbatim(lua, call->out)) {
        lua_settop(lua, table);
        if (push_field(lua, SLOT_MAP_NAME, LUA_TTABLE)) send_pairs(sender, true);
        else if (push_field(lua, SLOT_SET_NAME, LUA_TTABLE)) send_pairs(sender, false);
        else send_array(sender);
    }
}

static void send_and_pop(Sender *sender) {
    lua_State *lua = sender->lua;
    Call *call = sender->call;
    switch (lua_type(lua, -1)) {
    case LUA_TSTRING: reply_bulk(call, to_slice(lua, -1)); break;
    case LUA_TNUMBER: reply_int(call, truncate_number(lua_tonumber(lua, -1))); break;
    case LUA_TBOOLEAN:
        if (sender->has_booleans) reply_bool(call, lua_toboolean(lua, -1));
        else if (lua_toboolean(lua, -1)) reply_int(call, 1);
        else reply_null(call);
        break;
    case LUA_TTABLE: {
        int table = lua_gettop(lua);
        if (++sender->depth <= REPLY_NESTING_MAX && lua_checkstack(lua, 6)) send_table(sender);
        else sender->failure = "ERR reached lua stack limit";
        sender->depth--;
        lua_settop(lua, table);
        break;
    }
    default: reply_null(call);
    }
    lua_pop(lua, 1);
    if (UNLIKELY(reply_mark(call) > sender->end_max))
        sender->failure = "ERR The script's reply is larger than script-memory-limit";
}

Replied reply_from_lua(Call *call, lua_State *lua, bool script_speaks_resp3) {
    size_t start = reply_mark(call);
    Sender sender = {call, lua, script_speaks_resp3, .end_max = start + sandbox_memory_limit()};
    send_and_pop(&sender);
    if (LIKELY(!sender.failure)) return REPLIED;
    call->out.buffer->size = start;
    return reply_error(call, sender.failure);
}
