#include "script/api.h"

#include "base/log.h"
#include "base/real.h"
#include "base/version.h"
#include "commands/blocking.h"
#include "commands/multi_atomic.h"
#include "script/convert.h"
#include "script/digest.h"
#include "script/runner.h"

enum { REPL_NONE, REPL_AOF, REPL_REPLICA, REPL_ALL };

// So many of a script's declared keys are looked through. Any further one counts as undeclared.
constexpr int DECLARED_KEYS_MAX = 16;

static void push_failure(lua_State *lua, const char *message) {
    lua_pushfstring(lua, "ERR %s", message);
    push_error(lua, to_slice(lua, -1), false);
}

int api_fail(lua_State *lua, const char *message) {
    push_failure(lua, message);
    return lua_error(lua);
}

// Lua's own text for a number has only 14 digits.
static Slice number_as_arg(Digits *digits, double number) {
    int64_t integer;
    return double_to_int64(number, &integer) ? slice_from_int64(digits, integer)
                                             : slice_from_double(digits, number);
}

// Lends the runner's `args` the function's arguments. Returns what is wrong with them, or null.
static const char *collect_args(lua_State *lua, Runner *runner) {
    size_t count = (size_t)lua_gettop(lua);
    if (count == 0) return "Please specify at least one argument for this redis lib call";
    runner->args.count = 0;
    vector_reserve(&runner->args, count);
    vector_reserve(&runner->digits, count);
    for (size_t i = 0; i < count; i++) {
        int index = (int)i + 1, type = lua_type(lua, index);
        Slice *arg = &runner->args.items[i];
        if (LIKELY(type == LUA_TSTRING)) arg->data = lua_tolstring(lua, index, &arg->size);
        else if (type != LUA_TNUMBER)
            return "Lua redis lib command arguments must be strings or integers";
        else *arg = number_as_arg(&runner->digits.items[i], lua_tonumber(lua, index));
    }
    runner->args.count = count;
    return nullptr;
}

// A key that the script declared has been hashed and prefetched already. Returns whether it is one.
static bool plan_key(KeyRef *key, Slice name, const Call *script) {
    size_t count = MIN((size_t)(script->keys_end - script->keys), DECLARED_KEYS_MAX);
    for (size_t i = 0; i < count; i++) {
        const KeyRef *declared = &script->keys[i];
        if (!slice_equal(script->args[declared->index], name)) continue;
        key->hash = declared->hash;
        key->guess = declared->guess;
        return true;
    }
    key->hash = keyhash(name);
    return false;
}

// Returns whether the locks of the declared keys would do for the call.
static bool plan_keys(Call *call, KeyRefs *keys, const Call *script) {
    uint32_t flags = command_flags_for(call->command, call->args, call->arg_count);
    bool would_do = !(flags & (CMD_EXCLUSIVE | CMD_ROAMS)) && multi_atomic_can_undo(call->command);
    keys->count = 0;
    command_find_keys(call->command, call->args, call->arg_count, keys);
    VECTOR_EACH (keys, key) {
        would_do &= plan_key(key, call->args[key->index], script) &&
                    !(flags & CMD_WRITE && blocking_may_wake(call->executor->access, key->hash));
    }
    call_plan_keys(call, keys, 0, keys->count);
    return would_do;
}

// The call for the collected arguments. It has its keys if it is well formed.
ALWAYS_INLINE Call make_call(Runner *runner, lua_State *lua) {
    const Call *script = runner->run->call;
    const Slice *args = runner->args.items;
    size_t count = runner->args.count;
    const Command *command = command_lookup(script->executor->engine->commands, args, count);
    Call call = call_make(script->executor, script->session, command, args, count);
    runner->reply.size = 0;
    call.out = (RespWriter){&runner->reply, runner->run->speaks_resp3};
    call.nested = call.scripted = true;
    if (command && command_accepts(command, count) && !plan_keys(&call, &runner->keys, script))
        runner_stray(lua);
    return call;
}

// Pushes the reply, and returns whether it is no error. No Lua error is raised while the handler
// runs, so it is never cut short.
static bool run_command(lua_State *lua) {
    Runner *runner = runner_of(lua);
    Run *run = runner->run;
    runner_check_alive(lua, run);
    const char *mistake = collect_args(lua, runner);
    if (UNLIKELY(mistake)) return push_failure(lua, mistake), false;
    Call call = make_call(runner, lua);
    bool is_in_atomic = call.executor->rollback && !run->is_parallel;
    if (LIKELY(admit_from_script(&call, &run->rights) &&
               (!is_in_atomic || multi_atomic_may_run(&call)))) {
        run->rights.has_written |= (call.flags & CMD_WRITE) != 0;
        call_run(&call);
    }
    Slice reply = buffer_slice(&runner->reply);
    push_reply(lua, reply);
    return reply.data[0] != '-';
}

static int api_call(lua_State *lua) { return run_command(lua) ? 1 : lua_error(lua); }

static int api_pcall(lua_State *lua) {
    run_command(lua);
    return 1;
}

static int api_acl_check_cmd(lua_State *lua) {
    Runner *runner = runner_of(lua);
    const char *mistake = collect_args(lua, runner);
    if (mistake) return api_fail(lua, mistake);
    Call call = make_call(runner, lua);
    if (!call.command) return api_fail(lua, "Invalid command passed to redis.acl_check_cmd()");
    if (!command_accepts(call.command, call.arg_count))
        return api_fail(lua, "Wrong number of args for redis.acl_check_cmd()");
    lua_pushboolean(lua, admit_would_permit(&call));
    return 1;
}

static bool has_one_string(lua_State *lua) {
    if (lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING) return true;
    push_failure(lua, "wrong number or type of arguments");
    return false;
}

// The first word of an error is its code, so a single word gets one.
static int api_error_reply(lua_State *lua) {
    if (!has_one_string(lua)) return 1;
    const char *text = lua_tostring(lua, 1);
    text += text[0] == '-';
    const char *space = strchr(text, ' '), *message = space ? space + 1 : text;
    push_slice(lua, space ? (Slice){text, (size_t)(message - text)} : SLICE("ERR "));
    lua_pushstring(lua, message + strspn(message, "\r\n"));
    lua_concat(lua, 2);
    Slice error = to_slice(lua, -1);
    while (error.size > 0 && strchr("\r\n", error.data[error.size - 1])) error.size--;
    push_error(lua, error, false);
    return 1;
}

static int api_status_reply(lua_State *lua) {
    if (!has_one_string(lua)) return 1;
    lua_createtable(lua, 0, 1);
    lua_insert(lua, 1);
    lua_setfield(lua, 1, "ok");
    return 1;
}

static int api_sha1hex(lua_State *lua) {
    if (lua_gettop(lua) != 1) return api_fail(lua, "wrong number of arguments");
    Digest digest = digest_of(to_slice(lua, 1));
    lua_pushstring(lua, digest.hex);
    return 1;
}

static int api_setresp(lua_State *lua) {
    if (lua_gettop(lua) != 1) return api_fail(lua, "redis.setresp() requires one argument.");
    lua_Integer version = lua_tointeger(lua, 1);
    if (version != 2 && version != 3) return api_fail(lua, "RESP version must be 2 or 3.");
    runner_of(lua)->run->speaks_resp3 = version == 3;
    return 0;
}

// Has no effect. A write that was left out of the journal would be lost, and could make those after
// it fail when they are replayed.
static int api_set_repl(lua_State *lua) {
    if (lua_gettop(lua) != 1) return api_fail(lua, "redis.set_repl() requires one argument.");
    if ((lua_tointeger(lua, 1) & ~REPL_ALL) == 0) return 0;
    return api_fail(
        lua, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
}

static int api_log(lua_State *lua) {
    if (lua_gettop(lua) < 2) return api_fail(lua, "redis.log() requires two arguments or more.");
    if (!lua_isnumber(lua, 1)) return api_fail(lua, "First argument must be a number (log level).");
    lua_Integer level = lua_tointeger(lua, 1);
    if (level < LOG_DEBUG || level > LOG_WARNING) return api_fail(lua, "Invalid log level.");
    runner_stray(lua);
    Buffer *line = &sandbox_of(lua)->scratch;
    line->size = 0;
    for (int i = 2; i <= lua_gettop(lua); i++)
        if (lua_isstring(lua, i))
            buffer_printf(line, "%s%.*s", i > 2 ? " " : "", SLICE_PRINT(to_slice(lua, i)));
    log_write((LogLevel)level, "%s", buffer_text(line));
    return 0;
}

static int answer_true(lua_State *lua) { return lua_pushboolean(lua, true), 1; }
static int answer_false(lua_State *lua) { return lua_pushboolean(lua, false), 1; }
static int do_nothing(lua_State *) { return 0; }

static void set_number(lua_State *lua, const char *name, lua_Integer value) {
    lua_pushinteger(lua, value);
    lua_setfield(lua, -2, name);
}

// 0x00MMmmpp, from "MM.mm.pp".
static lua_Integer version_number(const char *version) {
    lua_Integer number = 0, part = 0;
    for (const char *c = version; *c; c++) {
        if (*c == '.') number = (number | part) << 8;
        part = *c == '.' ? 0 : part * 10 + (*c - '0');
    }
    return number | part;
}

void api_push_basics(lua_State *lua) {
    lua_createtable(lua, 0, 128); // Roomy, as the globals are.
    luaL_register(lua, nullptr, (const luaL_Reg[]){{"log", api_log}, {}});
    set_number(lua, "LOG_DEBUG", LOG_DEBUG);
    set_number(lua, "LOG_VERBOSE", LOG_VERBOSE);
    set_number(lua, "LOG_NOTICE", LOG_NOTICE);
    set_number(lua, "LOG_WARNING", LOG_WARNING);
    set_number(lua, "REDIS_VERSION_NUM", version_number(REDIS_VERSION));
    lua_pushliteral(lua, REDIS_VERSION);
    lua_setfield(lua, -2, "REDIS_VERSION");
}

void api_publish(lua_State *lua, int index) {
    sandbox_seal(lua);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, index, "redis");
    lua_setfield(lua, index, "server");
}

void api_open(lua_State *lua) {
    static const luaL_Reg functions[] = {{"call", api_call},
                                         {"pcall", api_pcall},
                                         {"acl_check_cmd", api_acl_check_cmd},
                                         {"error_reply", api_error_reply},
                                         {"status_reply", api_status_reply},
                                         {"sha1hex", api_sha1hex},
                                         {"setresp", api_setresp},
                                         {"set_repl", api_set_repl},
                                         {"replicate_commands", answer_true},
                                         {"breakpoint", answer_false},
                                         {"debug", do_nothing},
                                         {}};
    api_push_basics(lua);
    luaL_register(lua, nullptr, functions);
    set_number(lua, "REPL_NONE", REPL_NONE);
    set_number(lua, "REPL_AOF", REPL_AOF);
    set_number(lua, "REPL_REPLICA", REPL_REPLICA);
    set_number(lua, "REPL_SLAVE", REPL_REPLICA);
    set_number(lua, "REPL_ALL", REPL_ALL);
    api_publish(lua, SLOT_GLOBALS);
}
