#include "script/runner.h"

#include <stdio.h>

#include "base/log.h"
#include "base/setting.h"
#include "commands/busy.h"
#include "commands/handler.h"
#include "script/api.h"
#include "script/convert.h"

SETTING(busy_threshold, .name = "busy-reply-threshold", .alias = "lua-time-limit",
        .kind = SETTING_INTEGER, .initial = "5000", .min = 0, .max = INT64_MAX,
        .summary = "After a script has run for so many milliseconds, other clients get BUSY and it "
                   "can be killed; 0 is never.");

constexpr int HOOK_INSTRUCTIONS = 1000;
constexpr int WATCHES_SHORT_MAX = 100; // About half a millisecond.
constexpr int SERVE_EVERY_US = 1000;

static void watch_clock(lua_State *lua, lua_Debug *) { runner_watch_clock(lua); }

// From here on every instruction fails, so catching the error gets a script nowhere.
void runner_check_alive(lua_State *lua, const Run *run) {
    if (LIKELY(!run->killed_with)) return;
    sandbox_of(lua)->is_aborting = true;
    lua_sethook(lua, watch_clock, LUA_MASKCOUNT, 1);
    push_error(lua, slice_of(run->killed_with), false);
    lua_error(lua);
}

void runner_stray(lua_State *lua) {
    Run *run = runner_of(lua)->run;
    run->has_strayed = true;
    if (run->is_parallel) run->killed_with = "ERR strayed";
    runner_check_alive(lua, run);
}

static Obstacle obstacle_of(const Run *run) {
    return run->is_function ? OBSTACLE_BUSY_FUNCTION : OBSTACLE_BUSY_SCRIPT;
}

static void serve_others_if_due(Run *run, int64_t now_us) {
    int64_t threshold_ms = setting_number(&busy_threshold);
    int64_t spent_ms = (now_us - run->started_us) / 1000;
    if (!run->is_busy) {
        if (threshold_ms == 0 || spent_ms < threshold_ms) return;
        if (!(run->is_busy = busy_begin(run->call, obstacle_of(run)))) return;
        log_warning("The %s %s has run for %lld ms; other clients get BUSY until it ends",
                    run->is_function ? "function" : "script", run->name, (long long)spent_ms);
    }
    if (now_us - run->served_us < SERVE_EVERY_US) return;
    busy_serve_others(run->call);
    run->served_us = clock_monotonic_us();
}

// A short script never gets here, and so never reads the clock.
void runner_watch_clock(lua_State *lua) {
    Run *run = runner_of(lua)->run;
    runner_check_alive(lua, run);
    if (run->watches == WATCHES_SHORT_MAX) runner_stray(lua);
    else run->watches++;
    if (run->is_parallel) return;
    int64_t now_us = clock_monotonic_us();
    if (!run->started_us) run->started_us = now_us;
    if (run->call) serve_others_if_due(run, now_us);
    else if (run->time_limit_us && now_us - run->started_us > run->time_limit_us)
        run->killed_with = "ERR FUNCTION LOAD timeout";
    runner_check_alive(lua, run);
}

// The error handler, which runs while the failed calls are still on the stack.
static int note_failed_line(lua_State *lua) {
    Run *run = runner_of(lua)->run;
    lua_Debug frame;
    for (int level = 1; lua_getstack(lua, level, &frame); level++) {
        if (!lua_getinfo(lua, "Sl", &frame) || frame.currentline <= 0) continue;
        run->failed_line = frame.currentline;
        snprintf(run->failed_source, sizeof run->failed_source, "%s", frame.source);
        break;
    }
    return 1;
}

void runner_open(Runner *runner) {
    *runner = (Runner){};
    sandbox_open(&runner->sandbox);
    lua_State *lua = runner->sandbox.lua;
    lua_pushcfunction(lua, note_failed_line);
    api_open(lua);
    lua_sethook(lua, watch_clock, LUA_MASKCOUNT, HOOK_INSTRUCTIONS);
}

void runner_close(Runner *runner) {
    sandbox_close(&runner->sandbox);
    vector_free(&runner->args);
    vector_free(&runner->digits);
    vector_free(&runner->keys);
    buffer_free(&runner->reply);
}

bool arg_key_count(Call *call, const char *not_integer, size_t *key_count) {
    int64_t count;
    if (!slice_to_int64(arg(call, 2), &count)) return refuse(call, not_integer);
    if (count < 0) return refuse(call, "ERR Number of keys can't be negative");
    *key_count = (size_t)count;
    return *key_count <= call->arg_count - 3 ||
           refuse(call, "ERR Number of keys can't be greater than number of args");
}

// Leaves the result or the error on the stack. Returns whether it is the result.
static bool execute(Runner *runner, Run *run, int arg_count) {
    lua_State *lua = runner->sandbox.lua;
    runner->run = run;
    runner->sandbox.has_run_out = false;
    bool succeeded = sandbox_call(&runner->sandbox, arg_count) == 0;
    runner->run = nullptr;
    if (LIKELY(!run->killed_with)) return succeeded;
    lua_sethook(lua, watch_clock, LUA_MASKCOUNT, HOOK_INSTRUCTIONS);
    lua_pop(lua, 1);
    push_error(lua, slice_of(run->killed_with), false);
    return false;
}

// Appends the error on top, starting with its code.
static void describe_error(lua_State *lua, Buffer *text) {
    if (lua_istable(lua, -1)) {
        lua_pushvalue(lua, SLOT_ERR_NAME);
        lua_rawget(lua, -2);
        buffer_append(text, lua_isstring(lua, -1) ? to_slice(lua, -1) : SLICE("ERR unknown error"));
        lua_pop(lua, 1);
        return;
    }
    buffer_append(text, SLICE("ERR "));
    if (lua_isstring(lua, -1)) buffer_append(text, to_slice(lua, -1));
    else if (lua_isboolean(lua, -1)) buffer_printf(text, lua_toboolean(lua, -1) ? "true" : "false");
    else buffer_printf(text, "%s", luaL_typename(lua, -1));
}

static NOINLINE void reply_failure(lua_State *lua, const Run *run) {
    Buffer text = {};
    describe_error(lua, &text);
    buffer_printf(&text, " script: %s", run->name);
    if (run->failed_line) buffer_printf(&text, ", on %s:%d.", run->failed_source, run->failed_line);
    reply_script_error(run->call, lua, buffer_slice(&text));
    buffer_free(&text);
    lua_pop(lua, 1);
}

static void push_strings(lua_State *lua, const Slice *strings, size_t count) {
    lua_createtable(lua, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_slice(lua, strings[i]);
        lua_rawseti(lua, -2, (int)i + 1);
    }
}

// A function gets a table as an argument, and a script as a global.
static void pass_strings(lua_State *lua, const Run *run, int name_slot, const Slice *strings,
                         size_t count) {
    if (!run->is_function) lua_pushvalue(lua, name_slot);
    push_strings(lua, strings, count);
    if (!run->is_function) lua_rawset(lua, SLOT_GLOBALS);
}

static void clear_global(lua_State *lua, int name_slot) {
    lua_pushvalue(lua, name_slot);
    lua_pushnil(lua);
    lua_rawset(lua, SLOT_GLOBALS);
}

Replied runner_run(Runner *runner, Run *run, int reference, size_t key_count) {
    Call *call = run->call;
    if (!admit_script(call, &run->rights)) return REPLIED;
    lua_State *lua = runner->sandbox.lua;
    const Slice *keys = call->args + 3;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, reference);
    pass_strings(lua, run, SLOT_KEYS_NAME, keys, key_count);
    pass_strings(lua, run, SLOT_ARGV_NAME, keys + key_count, call->arg_count - 3 - key_count);

    uint32_t db = call->session->db;
    bool succeeded = execute(runner, run, run->is_function ? 2 : 0);
    call->session->db = db;
    if (UNLIKELY(run->is_busy)) busy_end(call, obstacle_of(run));
    run->has_strayed |= runner->sandbox.has_run_out;
    if (UNLIKELY(run->has_strayed && run->is_parallel)) lua_pop(lua, 1);
    else if (LIKELY(succeeded)) reply_from_lua(call, lua, run->speaks_resp3);
    else reply_failure(lua, run);

    if (!run->is_function) {
        clear_global(lua, SLOT_KEYS_NAME);
        clear_global(lua, SLOT_ARGV_NAME);
    }
    buffer_clear(&runner->reply);
    sandbox_tidy(&runner->sandbox);
    return REPLIED;
}

bool runner_load(Runner *runner, Run *run, Buffer *error) {
    lua_State *lua = runner->sandbox.lua;
    bool succeeded = execute(runner, run, 0);
    if (!succeeded) describe_error(lua, error);
    lua_pop(lua, 1);
    sandbox_tidy(&runner->sandbox);
    return succeeded;
}

Replied runner_kill(Runner *runner, Call *call, bool is_function) {
    Run *run = runner->run;
    if (!run) return reply_error(call, "NOTBUSY No scripts in execution right now.");
    if (run->rights.has_written)
        return reply_error(call, "UNKILLABLE Sorry the script already executed write commands "
                                 "against the dataset. You can either wait the script termination "
                                 "or kill the server in a hard way using the SHUTDOWN NOSAVE "
                                 "command.");
    if (run->is_function != is_function) return reply_error(call, busy_error(obstacle_of(run)));
    run->killed_with = "ERR Script killed by user with SCRIPT KILL...";
    return reply_ok(call);
}
