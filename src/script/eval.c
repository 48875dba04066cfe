// EVAL, EVALSHA and SCRIPT.
#include "commands/handler.h"
#include "script/parallel.h"
#include "script/shebang.h"

#define COMMAND_GROUP "scripting"

#define ERR_NO_SCRIPT "NOSCRIPT No matching script. Please use EVAL."

static bool text_may_skip_gate(const Executor *executor, const Slice *args) {
    return parallel_allows(executor, cache_find_text(&executor->engine->scripts->cache, args[1]));
}

static bool digest_may_skip_gate(const Executor *executor, const Slice *args) {
    return parallel_allows(executor, cache_find(&executor->engine->scripts->cache, args[1]));
}

static bool text_declares_no_writes(const Engine *, const Slice *args) {
    unsigned flags;
    Buffer error = {};
    bool is_valid = shebang_read_script(args[1], &(Slice){}, &flags, &error);
    buffer_free(&error);
    return is_valid && flags & SCRIPT_NO_WRITES;
}

COMMAND(eval, RUNS_ANY_SCRIPT, .may_skip_gate = text_may_skip_gate,
        .declares_no_writes = text_declares_no_writes, .since = "2.6.0",
        .syntax = "script numkeys [key ...] [arg ...]",
        .summary = "Runs a Lua script as one atomic step.");

static Replied cmd_eval(Call *call) {
    size_t key_count;
    if (!arg_key_count(call, ERR_NOT_INTEGER, &key_count)) return REPLIED;
    Buffer error = {};
    Script *script = cache_add(&scripts_of(call)->cache, arg(call, 1), false, &error);
    return script ? parallel_run(call, script, key_count) : reply_and_free_error(call, &error);
}

COMMAND(eval_ro, RUNS_READING_SCRIPT, .may_skip_gate = text_may_skip_gate, .since = "7.0.0",
        .syntax = "script numkeys [key ...] [arg ...]",
        .summary = "Runs a Lua script that may not write.");

static Replied cmd_eval_ro(Call *call) { return cmd_eval(call); }

static bool digest_declares_no_writes(const Engine *engine, const Slice *args) {
    const Script *script = cache_find(&engine->scripts->cache, args[1]);
    return script && script->flags & SCRIPT_NO_WRITES;
}

COMMAND(evalsha, RUNS_ANY_SCRIPT, .may_skip_gate = digest_may_skip_gate,
        .declares_no_writes = digest_declares_no_writes, .since = "2.6.0",
        .syntax = "sha1 numkeys [key ...] [arg ...]",
        .summary = "Runs the cached script that has this SHA-1.");

static Replied cmd_evalsha(Call *call) {
    size_t key_count;
    if (arg(call, 1).size != DIGEST_SIZE) return reply_error(call, ERR_NO_SCRIPT);
    if (!arg_key_count(call, ERR_NOT_INTEGER, &key_count)) return REPLIED;
    Script *script = cache_find(&scripts_of(call)->cache, arg(call, 1));
    return script ? parallel_run(call, script, key_count) : reply_error(call, ERR_NO_SCRIPT);
}

COMMAND(evalsha_ro, RUNS_READING_SCRIPT, .may_skip_gate = digest_may_skip_gate, .since = "7.0.0",
        .syntax = "sha1 numkeys [key ...] [arg ...]",
        .summary = "Runs the cached script that has this SHA-1, which may not write.");

static Replied cmd_evalsha_ro(Call *call) { return cmd_evalsha(call); }

CONTAINER(script, .since = "2.6.0", .summary = "Commands about cached and running scripts.");
HELP_SUBCOMMAND(script, ACL_SCRIPTING);

SUBCOMMAND(script, load, .arity = 3, .undo = UNDO_NEEDLESS, .flags = SCRIPTING_FLAGS | CMD_STALE,
           .acl = ACL_SCRIPTING, .tips = "request_policy:all_nodes response_policy:all_succeeded",
           .since = "2.6.0", .syntax = "script",
           .summary = "Caches a script until SCRIPT FLUSH, and gives its SHA-1.");

static Replied cmd_script_load(Call *call) {
    Buffer error = {};
    const Script *script = cache_add(&scripts_of(call)->cache, arg(call, 2), true, &error);
    return script ? reply_text(call, script->digest.hex) : reply_and_free_error(call, &error);
}

SUBCOMMAND(script, exists, .arity = -3, .undo = UNDO_NEEDLESS, .flags = SCRIPTING_FLAGS,
           .acl = ACL_SCRIPTING, .tips = TIPS_ALL_SHARDS("agg_logical_and"), .since = "2.6.0",
           .syntax = "sha1 ...", .summary = "Tells which of the scripts are cached.");

static Replied cmd_script_exists(Call *call) {
    reply_array(call, call->arg_count - 2);
    for (size_t i = 2; i < call->arg_count; i++)
        reply_int(call, cache_find(&scripts_of(call)->cache, arg(call, i)) != nullptr);
    return REPLIED;
}

SUBCOMMAND(script, flush, .arity = -2, .flags = SCRIPTING_FLAGS, .acl = ACL_SCRIPTING,
           .tips = "request_policy:all_nodes response_policy:all_succeeded", .since = "2.6.0",
           .syntax = "[ASYNC|SYNC]", .summary = "Forgets all cached scripts.");

static Replied cmd_script_flush(Call *call) {
    if (!has_valid_flush_mode(call))
        return reply_error(call, "ERR SCRIPT FLUSH only support SYNC|ASYNC option");
    cache_clear(&scripts_of(call)->cache);
    sandbox_collect(&scripts_of(call)->runner.sandbox);
    return reply_ok(call);
}

SUBCOMMAND(script, kill, .arity = 2, .flags = SCRIPTING_FLAGS | CMD_ALLOW_BUSY,
           .acl = ACL_SCRIPTING, .tips = TIPS_ALL_SHARDS("one_succeeded"), .since = "2.6.0",
           .summary = "Stops the running script, unless it has written.");

static Replied cmd_script_kill(Call *call) {
    return runner_kill(&scripts_of(call)->runner, call, false);
}

SUBCOMMAND(script, debug, .arity = 3, .flags = CMD_NOSCRIPT, .acl = ACL_SCRIPTING, .since = "3.2.0",
           .syntax = "<YES|SYNC|NO>", .summary = "Accepts only NO: there is no Lua debugger.");

static Replied cmd_script_debug(Call *call) {
    if (arg_is(call, 2, "no")) return reply_ok(call);
    if (arg_is(call, 2, "yes") || arg_is(call, 2, "sync"))
        return reply_error(call, "ERR Ondol has no Lua debugger");
    return reply_error(call, "ERR Use SCRIPT DEBUG YES/SYNC/NO");
}
