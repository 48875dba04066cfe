// A Lua state in which scripts and functions run.
//
// Threads:    One at a time.
// Invariants: 1. A script reaches no file, loader, debug interface or bytecode.
//             2. What scripts share is read-only: they see an empty proxy in place of each table.
//             3. Allocation fails only inside sandbox_call and sandbox_compile. Elsewhere Lua's raw
//                operations raise no error, and so need no protected call.
//             4. Between calls the stack holds the slots below and nothing else.
#pragma once
#include <lauxlib.h>
#include <lua.h>
#include <stdint.h>

#include "base/buffer.h"

// Freed blocks of one size class. Each call makes a few small tables and strings, which the
// collector frees in bursts that overflow the allocator's own cache.
typedef struct Spares {
    void *first; // Each block starts with the address of the next.
    size_t count;
} Spares;

constexpr int SPARE_STEP = 16;
constexpr int SPARE_CLASSES = 4;

typedef struct Sandbox {
    lua_State *lua;
    size_t used_bytes, limit_bytes;
    size_t own_limit_bytes; // Holds beside the setting.
    size_t collected_bytes; // What was in use after the last full collection.
    bool is_aborting;       // Errors pass by the script's own handlers.
    bool has_run_out;       // An allocation has been refused. Its user resets this.
    Buffer scratch;         // Any library function's, until it returns.
    Spares spares[SPARE_CLASSES];
} Sandbox;

// What every call needs stays at the bottom of the stack, where it takes no look-up.
enum {
    SLOT_GLOBALS = 1, // The table behind the proxy.
    SLOT_KEYS_NAME,
    SLOT_ARGV_NAME,
    SLOT_ERR_NAME,
    SLOT_OK_NAME,
    SLOT_DOUBLE_NAME,
    SLOT_BIG_NUMBER_NAME,
    SLOT_VERBATIM_NAME,
    SLOT_MAP_NAME,
    SLOT_SET_NAME,
    SLOT_ERROR_HANDLER, // Pushed by the sandbox's user.
};

void sandbox_open(Sandbox *sandbox);
void sandbox_close(Sandbox *sandbox);

static inline Sandbox *sandbox_of(lua_State *lua) {
    void *sandbox;
    lua_getallocf(lua, &sandbox);
    return sandbox;
}

// The most that Lua may hold, and the largest value that it may build outside itself.
size_t sandbox_memory_limit();

// Pushes the compiled text, or returns false and pushes a message.
bool sandbox_compile(Sandbox *sandbox, Slice text, const char *chunk_name);

// As lua_pcall with one result, under the memory limit. Returns its status.
int sandbox_call(Sandbox *sandbox, int arg_count);

// Collects garbage if there may be much of it, which Lua alone would keep until it next runs.
void sandbox_tidy(Sandbox *sandbox);
void sandbox_collect(Sandbox *sandbox);

// Pops a table, and has scripts find their globals there.
void sandbox_show_globals(lua_State *lua);

// Makes reading an absent name from the table on top an error.
void sandbox_make_strict(lua_State *lua);

// Replaces the table on top with a read-only proxy.
void sandbox_seal(lua_State *lua);

// If the value at `index` is a proxy, pushes its table and returns true.
bool sandbox_push_sealed(lua_State *lua, int index);

#define READ_ONLY_MESSAGE "Attempt to modify a readonly table"

static inline void push_slice(lua_State *lua, Slice text) {
    lua_pushlstring(lua, text.data, text.size);
}

// Empty unless the value is a string or a number. A number becomes a string in place.
static inline Slice to_slice(lua_State *lua, int index) {
    size_t size;
    const char *data = lua_tolstring(lua, index, &size);
    return data ? (Slice){data, size} : SLICE("");
}

static inline Slice check_slice(lua_State *lua, int index) {
    Slice text;
    text.data = luaL_checklstring(lua, index, &text.size);
    return text;
}

// Drops the fraction. What has no such integer gives INT64_MIN, as it does in Redis on x86-64.
static inline int64_t truncate_number(lua_Number number) {
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}
