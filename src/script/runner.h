// Runs one script or function at a time, and keeps an eye on how long it takes.
//
// A run strays when it does what needs the exclusive gate or the shared Lua state: it uses a key
// that it has not declared or that someone is blocked on, calls a command that cannot name its keys
// or be undone, writes to the server's log, uses Lua's lasting state, or takes long or much memory.
// A parallel run ends there, without a reply; any other goes on.
//
// Threads: A worker's own runner is for that worker. The shared one is under the exclusive gate; a
//          run that passes the busy threshold leaves the gate now and then (commands/busy.h), and
//          others may then look at it and kill it, but not use Lua.
#pragma once
#include "commands/admit.h"
#include "script/sandbox.h"

typedef struct Run {
    Call *call;       // Null while a library loads.
    const char *name; // A script's digest, or a function's name.
    ScriptRights rights;
    bool is_function, speaks_resp3, is_busy;
    bool is_parallel, has_strayed;
    int watches; // Calls of runner_watch_clock, up to the number that counts as long.
    int64_t started_us, served_us; // On the monotonic clock; 0 until the hook first runs.
    int64_t time_limit_us;         // For a library; 0 is none.
    const char *killed_with;       // The error that ends it.
    int failed_line;               // 0 unless it failed at a known place.
    char failed_source[LUA_IDSIZE];
} Run;

typedef struct Runner {
    Sandbox sandbox;
    Run *run;                  // Null between runs.
    ptrdiff_t work;            // Noted since the clock was last looked at.
    bool has_configured_cjson; // Which holds for all later runs.

    // Kept between the commands that scripts call, so that those allocate nothing.
    VECTOR(Slice) args;
    VECTOR(Digits) digits;
    KeyRefs keys;
    Buffer reply;
} Runner;

void runner_open(Runner *runner);
void runner_close(Runner *runner);

static inline Runner *runner_of(lua_State *lua) {
    return CONTAINER_OF(sandbox_of(lua), Runner, sandbox);
}

// The count of keys, which is argument 2 of EVAL and FCALL. `not_integer` is the error for that.
[[nodiscard]] bool arg_key_count(Call *call, const char *not_integer, size_t *key_count);

// Admits and runs the Lua function with this reference, with the call's keys and arguments.
Replied runner_run(Runner *runner, Run *run, int reference, size_t key_count);

// Runs and pops the function on top, which is a library's code. On failure appends the reason.
bool runner_load(Runner *runner, Run *run, Buffer *error);

// SCRIPT KILL, or FUNCTION KILL.
Replied runner_kill(Runner *runner, Call *call, bool is_function);

// Notes that the run is about to stray, and raises an error if it is a parallel one.
void runner_stray(lua_State *lua);

// Does what is due between Lua's instructions: it may serve other clients, and raise an error.
void runner_watch_clock(lua_State *lua);

// For a library function that may run long. The amount is about that of the bytes looked at.
static inline void runner_note_work(Runner *runner, lua_State *lua, ptrdiff_t amount) {
    constexpr int WORK_UNWATCHED_MAX = 1 << 15;
    if (LIKELY((runner->work += amount) < WORK_UNWATCHED_MAX)) return;
    runner->work = 0;
    runner_watch_clock(lua);
}

// Raises the error that ends a run that has been killed.
void runner_check_alive(lua_State *lua, const Run *run);
