// The cmsgpack library of Redis's scripts.
#include <float.h>
#include <math.h>
#include <msgpack.h>

#include "script/lib.h"

constexpr int PACK_NESTING_MAX = 16; // A table that is deeper, as in a cycle, is packed as nil.
constexpr int UNPACK_NESTING_MAX = 1000;
constexpr int PREALLOCATED_MAX = 1024;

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

// Unpacking is our own, since msgpack-c's allocates whatever a header declares.
typedef struct Unpacker {
    lua_State *lua;
    Slice rest;
    int depth;
} Unpacker;

static Slice take_bytes(Unpacker *unpacker, size_t size) {
    if (size > unpacker->rest.size) luaL_error(unpacker->lua, "Missing bytes in input.");
    Slice bytes = slice_prefix(unpacker->rest, size);
    unpacker->rest = slice_from(unpacker->rest, size);
    return bytes;
}

static uint64_t take_unsigned(Unpacker *unpacker, size_t size) {
    Slice bytes = take_bytes(unpacker, size);
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) value = value << 8 | (uint8_t)bytes.data[i];
    return value;
}

static double take_signed(Unpacker *unpacker, size_t size) {
    size_t spare_bits = (64 - 8 * size) % 64;
    return (double)((int64_t)(take_unsigned(unpacker, size) << spare_bits) >> spare_bits);
}

static double take_float(Unpacker *unpacker, size_t size) {
    union {
        uint64_t bits;
        float single;
        double number;
    } value = {take_unsigned(unpacker, size)};
    return size == sizeof(float) ? value.single : value.number;
}

static void push_value(Unpacker *in);

static void push_table(Unpacker *unpacker, uint64_t count, bool is_map) {
    lua_State *lua = unpacker->lua;
    if (++unpacker->depth > UNPACK_NESTING_MAX) luaL_error(lua, "Nesting too deep in input.");
    lua_createtable(lua, is_map ? 0 : (int)MIN(count, PREALLOCATED_MAX), 0);
    for (uint64_t i = 1; i <= count; i++) {
        if (is_map) push_value(unpacker);
        else lua_pushnumber(lua, (double)i);
        push_value(unpacker);
        lua_rawset(lua, -3);
    }
    unpacker->depth--;
}

// In each of the format's runs of type bytes, the number or length that follows doubles in size.
static void push_value(Unpacker *in) {
    lua_State *lua = in->lua;
    luaL_checkstack(lua, 3, "too many values; use unpack_one or unpack_limit");
    unsigned type = (unsigned)take_unsigned(in, 1);
    switch (type) {
    case 0x00 ... 0x7f:
    case 0xe0 ... 0xff: lua_pushnumber(lua, (int8_t)type); break;
    case 0x80 ... 0x9f: push_table(in, type & 0x0f, type < 0x90); break;
    case 0xa0 ... 0xbf: push_slice(lua, take_bytes(in, type & 0x1f)); break;
    case 0xc0: lua_pushnil(lua); break;
    case 0xc2 ... 0xc3: lua_pushboolean(lua, type == 0xc3); break;
    case 0xc4 ... 0xc6:
        push_slice(lua, take_bytes(in, take_unsigned(in, 1U << (type - 0xc4))));
        break;
    case 0xca ... 0xcb: lua_pushnumber(lua, take_float(in, 4U << (type - 0xca))); break;
    case 0xcc ... 0xcf: lua_pushnumber(lua, (double)take_unsigned(in, 1U << (type - 0xcc))); break;
    case 0xd0 ... 0xd3: lua_pushnumber(lua, take_signed(in, 1U << (type - 0xd0))); break;
    case 0xd9 ... 0xdb:
        push_slice(lua, take_bytes(in, take_unsigned(in, 1U << (type - 0xd9))));
        break;
    case 0xdc ... 0xdf: push_table(in, take_unsigned(in, 2U << (type & 1)), type >= 0xde); break;
    default: luaL_error(lua, "Bad data format in input.");
    }
}

// Pushes up to `limit` values, and moves the offset past them.
static int push_values(lua_State *lua, Slice packed, size_t *offset, lua_Integer limit) {
    Unpacker unpacker = {.lua = lua, .rest = slice_from(packed, *offset)};
    int count = 0;
    for (; count < limit && unpacker.rest.size > 0; count++) push_value(&unpacker);
    *offset = packed.size - unpacker.rest.size;
    return count;
}

static int unpack(lua_State *lua) {
    return push_values(lua, check_slice(lua, 1), &(size_t){}, INT32_MAX);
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

int open_cmsgpack(lua_State *lua) {
    static const luaL_Reg functions[] = {{"pack", pack},
                                         {"unpack", unpack},
                                         {"unpack_one", unpack_one},
                                         {"unpack_limit", unpack_limit},
                                         {}};
    luaL_register(lua, "cmsgpack", functions);
    return 0;
}
