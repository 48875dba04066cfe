// The struct library, which converts between Lua values and C's layouts. docs/scripts.md lists the
// format's letters.
#include <ctype.h>

#include "script/lib.h"

constexpr int INTEGER_BYTES_MAX = 32;
constexpr int NATIVE_ALIGNMENT = 8;

typedef enum {
    FIELD_SIGNED,
    FIELD_UNSIGNED,
    FIELD_FLOAT,
    FIELD_CHARS, // With size 0: as many as the value has or, in unpacking, as the last one says.
    FIELD_TEXT,  // Ends in a zero byte.
    FIELD_PADDING,
} FieldKind;

typedef struct Field {
    FieldKind kind;
    size_t size;
} Field;

typedef struct Format {
    lua_State *lua;
    const char *next;
    bool is_big_endian;
    size_t alignment;
} Format;

static Format format_of(lua_State *lua) {
    return (Format){.lua = lua, .next = luaL_checkstring(lua, 1), .alignment = 1};
}

static size_t read_size(Format *format, size_t usual) {
    if (!isdigit((unsigned char)*format->next)) return usual;
    size_t size = 0;
    while (isdigit((unsigned char)*format->next)) {
        size = size * 10 + (size_t)(*format->next++ - '0');
        if (size > INT32_MAX) luaL_error(format->lua, "integral size overflow");
    }
    return size;
}

static size_t read_integer_size(Format *format) {
    size_t size = read_size(format, sizeof(int));
    if (size > INTEGER_BYTES_MAX)
        luaL_error(format->lua, "integral size %d is larger than limit of %d", (int)size,
                   INTEGER_BYTES_MAX);
    return size;
}

static void apply_option(Format *format, char option) {
    lua_State *lua = format->lua;
    if (option == '<' || option == '>') {
        format->is_big_endian = option == '>';
    } else if (option == '!') {
        size_t alignment = format->alignment = read_size(format, NATIVE_ALIGNMENT);
        if (__builtin_popcountll(alignment) != 1)
            luaL_error(lua, "alignment %d is not a power of 2", (int)alignment);
    } else if (option != ' ') {
        luaL_argerror(lua, 1, lua_pushfstring(lua, "invalid format option '%c'", option));
    }
}

static bool next_field(Format *format, Field *field) {
    while (*format->next) {
        char letter = *format->next++;
        FieldKind integer = islower((unsigned char)letter) ? FIELD_SIGNED : FIELD_UNSIGNED;
        // clang-format off
        switch (letter) {
        case 'b': case 'B':           *field = (Field){integer, 1}; return true;
        case 'h': case 'H':           *field = (Field){integer, 2}; return true;
        case 'l': case 'L': case 'T': *field = (Field){integer, 8}; return true;
        case 'i': case 'I':           *field = (Field){integer, read_integer_size(format)}; return true;
        case 'f': *field = (Field){FIELD_FLOAT, sizeof(float)}; return true;
        case 'd': *field = (Field){FIELD_FLOAT, sizeof(double)}; return true;
        case 'c': *field = (Field){FIELD_CHARS, read_size(format, 1)}; return true;
        case 's': *field = (Field){FIELD_TEXT, 0}; return true;
        case 'x': *field = (Field){FIELD_PADDING, 1}; return true;
        default: apply_option(format, letter);
        }
        // clang-format on
    }
    return false;
}

static size_t padding_before(const Format *format, Field field, size_t offset) {
    if (field.size == 0 || field.kind == FIELD_CHARS) return 0;
    size_t step = MIN(field.size, format->alignment);
    return (step - (offset & (step - 1))) & (step - 1);
}

// Where the byte of rank `rank`, counted from the least significant, is in a field.
static size_t place_of(const Format *format, Field field, size_t rank) {
    return format->is_big_endian ? field.size - 1 - rank : rank;
}

static uint64_t bits_of(Field field, double number) {
    if (field.kind != FIELD_FLOAT)
        return number >= 0x1p63 && number < 0x1p64 ? (uint64_t)number
                                                   : (uint64_t)truncate_number(number);
    float single = (float)number;
    return load_uint(field.size == sizeof single ? (void *)&single : &number, field.size);
}

static double number_of(Field field, uint64_t bits) {
    if (field.kind == FIELD_UNSIGNED || field.size == 0) return (double)bits;
    if (field.kind == FIELD_SIGNED) {
        size_t spare_bits = 64 - 8 * MIN(field.size, 8);
        return (double)((int64_t)(bits << spare_bits) >> spare_bits);
    }
    union {
        uint64_t bits;
        float single;
        double number;
    } value = {bits};
    return field.size == sizeof(float) ? value.single : value.number;
}

// Returns how many bytes it added.
static size_t pack_field(const Format *format, Field field, int index, luaL_Buffer *out) {
    lua_State *lua = format->lua;
    if (field.kind == FIELD_CHARS || field.kind == FIELD_TEXT) {
        Slice text = check_slice(lua, index);
        luaL_argcheck(lua, text.size >= field.size, index + 1, "string too short");
        size_t size = field.size ? field.size : text.size + (field.kind == FIELD_TEXT);
        luaL_addlstring(out, text.data, size);
        return size;
    }
    char bytes[INTEGER_BYTES_MAX] = {};
    uint64_t bits = field.kind == FIELD_PADDING ? 0 : bits_of(field, luaL_checknumber(lua, index));
    for (size_t rank = 0; rank < MIN(field.size, 8); rank++)
        bytes[place_of(format, field, rank)] = (char)(bits >> 8 * rank);
    luaL_addlstring(out, bytes, field.size);
    return field.size;
}

static int pack(lua_State *lua) {
    Format format = format_of(lua);
    lua_pushnil(lua); // So that a missing argument is not looked for among the buffer's pieces.
    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    size_t size = 0;
    int index = 2;
    for (Field field; next_field(&format, &field); index += field.kind != FIELD_PADDING) {
        for (size_t left = padding_before(&format, field, size); left > 0; left--, size++)
            luaL_addchar(&out, '\0');
        size += pack_field(&format, field, index, &out);
    }
    luaL_pushresult(&out);
    return 1;
}

static void require_bytes(lua_State *lua, double size, size_t available) {
    luaL_argcheck(lua, size >= 0 && size <= (double)available, 2, "data string too short");
}

// Pushes the field that `rest` starts with, and returns how many bytes it took.
static size_t unpack_field(const Format *format, Field field, Slice rest) {
    lua_State *lua = format->lua;
    if (field.kind == FIELD_TEXT) {
        size_t size = strnlen(rest.data, rest.size);
        if (size == rest.size) luaL_error(lua, "unfinished string in data");
        lua_pushlstring(lua, rest.data, size);
        return size + 1;
    }
    if (field.kind == FIELD_CHARS) {
        if (field.size == 0) {
            if (lua_gettop(lua) == 2 || !lua_isnumber(lua, -1))
                luaL_error(lua, "format 'c0' needs a previous size");
            require_bytes(lua, lua_tonumber(lua, -1), rest.size);
            field.size = (size_t)lua_tonumber(lua, -1);
            lua_pop(lua, 1);
        }
        lua_pushlstring(lua, rest.data, field.size);
    } else if (field.kind != FIELD_PADDING) {
        uint64_t bits = 0;
        for (size_t rank = 0; rank < MIN(field.size, 8); rank++)
            bits |= (uint64_t)(uint8_t)rest.data[place_of(format, field, rank)] << 8 * rank;
        lua_pushnumber(lua, number_of(field, bits));
    }
    return field.size;
}

// Returns the values, and then the position after them.
static int unpack(lua_State *lua) {
    Format format = format_of(lua);
    Slice data = check_slice(lua, 2);
    lua_Integer position = luaL_optinteger(lua, 3, 1);
    luaL_argcheck(lua, position >= 1, 3, "offset must be 1 or greater");
    lua_settop(lua, 2);
    size_t offset = (size_t)position - 1;
    for (Field field; next_field(&format, &field);) {
        offset += padding_before(&format, field, offset);
        require_bytes(lua, (double)(offset + field.size), data.size);
        luaL_checkstack(lua, 2, "too many results");
        offset += unpack_field(&format, field, slice_from(data, offset));
    }
    lua_pushnumber(lua, (double)offset + 1);
    return lua_gettop(lua) - 2;
}

static int measure(lua_State *lua) {
    Format format = format_of(lua);
    size_t size = 0;
    for (Field field; next_field(&format, &field);) {
        luaL_argcheck(lua, field.kind != FIELD_TEXT, 1, "option 's' has no fixed size");
        luaL_argcheck(lua, field.kind != FIELD_CHARS || field.size > 0, 1,
                      "option 'c0' has no fixed size");
        size += padding_before(&format, field, size) + field.size;
    }
    lua_pushnumber(lua, (double)size);
    return 1;
}

int open_struct(lua_State *lua) {
    static const luaL_Reg functions[] = {{"pack", pack}, {"unpack", unpack}, {"size", measure}, {}};
    luaL_register(lua, "struct", functions);
    return 0;
}
