// The cmsgpack library of Redis's scripts, on msgpack-c.
#include <float.h>
#include <math.h>
#include <msgpack.h>

#include "script/lib.h"

enum { PACK_NESTING_MAX = 16 }; // A table that is deeper, as in a cycle, is packed as nil.

static int append_packed(void *context, const char *data, size_t size) {
    lua_State *lua = context;
    Buffer *packed = &sandbox_of(lua)->scratch;
    if (packed->size + size > sandbox_memory_limit()) return luaL_error(lua, "not enough memory");
    buffer_append(packed, (Slice){data, size});
    return 0;
}

static void pack_number(msgpack_packer *packer, double number) {
    int64_t integer = truncate_number(number);
    bool fits_float = isinf(number) || (fabs(number) <= FLT_MAX && (float)number == number);
    if ((double)integer == number) msgpack_pack_int64(packer, integer);
    else if (fits_float) msgpack_pack_float(packer, (float)number);
    else msgpack_pack_double(packer, number);
}

// Counts the pairs of the table on top. Returns whether its keys are 1 to that count.
static bool count_pairs(lua_State *lua, size_t *count) {
    bool has_only_indexes = true;
    double last_index = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1), ++*count) {
        double index = lua_type(lua, -2) == LUA_TNUMBER ? lua_tonumber(lua, -2) : 0;
        has_only_indexes &= index >= 1 && index == floor(index);
        last_index = MAX(last_index, index);
    }
    return has_only_indexes && last_index == (double)*count;
}

static void pack_and_pop(lua_State *lua, msgpack_packer *packer, int depth);

static void pack_table(lua_State *lua, msgpack_packer *packer, int depth) {
    luaL_checkstack(lua, 3, "in cmsgpack.pack");
    size_t count = 0;
    if (count_pairs(lua, &count)) {
        msgpack_pack_array(packer, count);
        for (size_t i = 1; i <= count; i++) {
            lua_rawgeti(lua, -1, (int)i);
            pack_and_pop(lua, packer, depth + 1);
        }
        return;
    }
    msgpack_pack_map(packer, count);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pushvalue(lua, -2);
        pack_and_pop(lua, packer, depth + 1);
        pack_and_pop(lua, packer, depth + 1);
    }
}

static void pack_and_pop(lua_State *lua, msgpack_packer *packer, int depth) {
    int type = lua_type(lua, -1);
    if (type == LUA_TSTRING) {
        Slice text = to_slice(lua, -1);
        msgpack_pack_str_with_body(packer, text.data, text.size);
    } else if (type == LUA_TNUMBER) {
        pack_number(packer, lua_tonumber(lua, -1));
    } else if (type == LUA_TBOOLEAN) {
        (lua_toboolean(lua, -1) ? msgpack_pack_true : msgpack_pack_false)(packer);
    } else if (type == LUA_TTABLE && depth < PACK_NESTING_MAX) {
        pack_table(lua, packer, depth);
    } else {
        msgpack_pack_nil(packer);
    }
    lua_pop(lua, 1);
}

static int pack(lua_State *lua) {
    int count = lua_gettop(lua);
    luaL_argcheck(lua, count > 0, 0, "MessagePack pack needs input.");
    Buffer *packed = &sandbox_of(lua)->scratch;
    packed->size = 0;
    msgpack_packer packer;
    msgpack_packer_init(&packer, lua, append_packed);
    for (int i = 1; i <= count; i++) {
        lua_pushvalue(lua, i);
        pack_and_pop(lua, &packer, 0);
    }
    push_slice(lua, buffer_slice(packed));
    return 1;
}

static int refuse_format(lua_State *lua) { return luaL_error(lua, "Bad data format in input."); }

static void push_object(lua_State *lua, const msgpack_object *object) {
    const msgpack_object_union *as = &object->via;
    luaL_checkstack(lua, 3, "too many values; use unpack_one or unpack_limit");
    switch (object->type) {
    case MSGPACK_OBJECT_NIL: lua_pushnil(lua); break;
    case MSGPACK_OBJECT_BOOLEAN: lua_pushboolean(lua, as->boolean); break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER: lua_pushnumber(lua, (double)as->u64); break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER: lua_pushnumber(lua, (double)as->i64); break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64: lua_pushnumber(lua, as->f64); break;
    case MSGPACK_OBJECT_STR: lua_pushlstring(lua, as->str.ptr, as->str.size); break;
    case MSGPACK_OBJECT_BIN: lua_pushlstring(lua, as->bin.ptr, as->bin.size); break;
    case MSGPACK_OBJECT_ARRAY:
        lua_createtable(lua, (int)as->array.size, 0);
        for (uint32_t i = 0; i < as->array.size; i++) {
            push_object(lua, &as->array.ptr[i]);
            lua_rawseti(lua, -2, (int)i + 1);
        }
        break;
    case MSGPACK_OBJECT_MAP:
        lua_newtable(lua);
        for (uint32_t i = 0; i < as->map.size; i++) {
            push_object(lua, &as->map.ptr[i].key);
            push_object(lua, &as->map.ptr[i].val);
            lua_rawset(lua, -3);
        }
        break;
    default: refuse_format(lua);
    }
}

// What follows each tag from 0xc0 to 0xdf: a length in so many bytes, and then either `fixed` bytes
// more than that length, or `values` values for each unit of it.
static const struct {
    uint8_t length_size, fixed, values;
} layouts[32] = {
    [0x04] = {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        // bin
    [0x07] = {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        // ext
    [0x0a] = {0, 4, 0}, {0, 8, 0},                                   // float
    [0x0c] = {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             // uint
    [0x10] = {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             // int
    [0x14] = {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, // fixext
    [0x19] = {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        // str
    [0x1c] = {2, 0, 1}, {4, 0, 1}, {2, 0, 2}, {4, 0, 2},             // array, map
};

// msgpack-c allocates for whatever count an array or map declares, so five bytes could ask it for
// 200 GB. It only gets values whose parts are all there.
static bool starts_with_whole_value(Slice packed) {
    const uint8_t *bytes = (const uint8_t *)packed.data;
    uint64_t at = 0;
    for (uint64_t values_left = 1; values_left > 0; values_left--) {
        if (at + values_left > packed.size) return false;
        uint8_t tag = bytes[at++];
        if (tag < 0x80 || tag >= 0xe0) continue;
        if (tag < 0xa0) {
            values_left += (tag & 15) * (tag < 0x90 ? 2 : 1); // fixmap, fixarray
        } else if (tag < 0xc0) {
            at += tag & 31; // fixstr
        } else {
            uint64_t length = 0, end = at + layouts[tag & 31].length_size;
            if (end > packed.size) return false;
            while (at < end) length = length << 8 | bytes[at++];
            if (layouts[tag & 31].values) values_left += length * layouts[tag & 31].values;
            else at += length + layouts[tag & 31].fixed;
        }
    }
    return at <= packed.size;
}

// Pushes up to `limit` values, and moves the offset past them. The parsed form belongs to an
// upvalue, so that an error half-way does not leak it.
static int push_values(lua_State *lua, Slice packed, size_t *offset, lua_Integer limit) {
    msgpack_unpacked *parsed = lua_touserdata(lua, lua_upvalueindex(1));
    int count = 0;
    for (; count < limit && *offset < packed.size; count++) {
        if (!starts_with_whole_value(slice_from(packed, *offset)))
            luaL_error(lua, "Missing bytes in input.");
        msgpack_unpack_return result =
            msgpack_unpack_next(parsed, packed.data, packed.size, offset);
        if (result != MSGPACK_UNPACK_SUCCESS) refuse_format(lua);
        push_object(lua, &parsed->data);
    }
    msgpack_unpacked_destroy(parsed);
    return count;
}

static int unpack(lua_State *lua) {
    return push_values(lua, check_slice(lua, 1), &(size_t){0}, INT32_MAX);
}

// Returns the next offset, or -1 at the end, and then the values.
static int unpack_part(lua_State *lua, lua_Integer limit, lua_Integer start) {
    Slice packed = check_slice(lua, 1);
    if (limit == 0 && start == 0) return unpack(lua);
    if (start < 0 || limit < 0)
        return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                          (int)start, (int)limit);
    size_t offset = (size_t)start;
    if (offset > packed.size)
        return luaL_error(lua, "Start offset %d greater than input length %d.", (int)start,
                          (int)packed.size);
    int count = push_values(lua, packed, &offset, limit);
    lua_pushinteger(lua, offset == packed.size ? -1 : (lua_Integer)offset);
    lua_insert(lua, -count - 1);
    return count + 1;
}

static int unpack_one(lua_State *lua) { return unpack_part(lua, 1, luaL_optinteger(lua, 2, 0)); }

static int unpack_limit(lua_State *lua) {
    return unpack_part(lua, luaL_checkinteger(lua, 2), luaL_optinteger(lua, 3, 0));
}

static int free_parsed(lua_State *lua) {
    msgpack_unpacked_destroy(lua_touserdata(lua, 1));
    return 0;
}

int open_cmsgpack(lua_State *lua) {
    static const luaL_Reg functions[] = {{"pack", pack},
                                         {"unpack", unpack},
                                         {"unpack_one", unpack_one},
                                         {"unpack_limit", unpack_limit},
                                         {0}};
    msgpack_unpacked_init(lua_newuserdata(lua, sizeof(msgpack_unpacked)));
    lua_newtable(lua);
    lua_pushcfunction(lua, free_parsed);
    lua_setfield(lua, -2, "__gc");
    lua_setmetatable(lua, -2);
    luaL_openlib(lua, "cmsgpack", functions, 1);
    return 0;
}
