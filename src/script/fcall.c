// FCALL and FUNCTION.
#include "base/glob.h"
#include "commands/busy.h"
#include "commands/handler.h"
#include "persist/rdb_payload.h"
#include "script/functions_rdb.h"
#include "script/scripts.h"
#include "script/shebang.h"

#define COMMAND_GROUP "scripting"

#define CHANGES_FUNCTIONS(more_flags)                                          \
    .flags = SCRIPTING_FLAGS | CMD_WRITE | (more_flags), .acl = ACL_SCRIPTING, \
    .tips = TIPS_ALL_SHARDS("all_succeeded"), .since = "7.0.0"

static Functions *functions_of(const Call *call) { return &scripts_of(call)->functions; }

static bool declares_no_writes(const Engine *engine, const Slice *args) {
    const Function *function = functions_find(&engine->scripts->functions, args[1]);
    return function && function->flags & SCRIPT_NO_WRITES;
}

COMMAND(fcall, RUNS_ANY_SCRIPT, .declares_no_writes = declares_no_writes, .since = "7.0.0",
        .syntax = "function numkeys [key ...] [arg ...]",
        .summary = "Runs a function of a library as one atomic step.");

static Replied cmd_fcall(Call *call) {
    const Function *function = functions_find(functions_of(call), arg(call, 1));
    if (!function) return reply_error(call, "ERR Function not found");
    size_t key_count;
    if (!arg_key_count(call, "ERR Bad number of keys provided", &key_count)) return REPLIED;
    Run run = {.call = call,
               .name = function->name,
               .rights = {.flags = function->flags},
               .is_function = true};
    return runner_run(&scripts_of(call)->runner, &run, function->reference, key_count);
}

COMMAND(fcall_ro, RUNS_READING_SCRIPT, .since = "7.0.0",
        .syntax = "function numkeys [key ...] [arg ...]",
        .summary = "Runs a function that has the flag no-writes.");

static Replied cmd_fcall_ro(Call *call) { return cmd_fcall(call); }

CONTAINER(function, .since = "7.0.0", .summary = "Commands about libraries of functions.");
HELP_SUBCOMMAND(function, ACL_SCRIPTING);

// What loaded once must load again from the journal, however slow the machine is then.
static bool is_timed(const Call *call) { return !(call->session->flags & SESSION_REPLAY); }

SUBCOMMAND(function, load, .arity = -3, CHANGES_FUNCTIONS(CMD_DENYOOM),
           .syntax = "[REPLACE] function-code", .summary = "Adds a library, and gives its name.");

static Replied cmd_function_load(Call *call) {
    for (size_t i = 2; i < call->arg_count - 1; i++)
        if (!arg_is(call, i, "replace"))
            return reply_errorf(call, "ERR Unknown option given: %.*s", SLICE_PRINT(arg(call, i)));
    Functions *functions = functions_of(call), incoming;
    functions_init(&incoming, functions->runner);
    const Functions *reserved = call->arg_count > 3 ? nullptr : functions;
    Buffer error = {};
    const Library *library =
        functions_load(&incoming, arg(call, call->arg_count - 1), reserved, is_timed(call), &error);
    if (!library || !functions_merge(functions, &incoming, &error)) {
        functions_clear(&incoming);
        return reply_and_free_error(call, &error);
    }
    call_changed(call);
    return reply_text(call, library->name);
}

SUBCOMMAND(function, delete, .arity = 3, CHANGES_FUNCTIONS(0), .syntax = "library-name",
           .summary = "Removes a library with its functions.");

static Replied cmd_function_delete(Call *call) {
    if (!functions_delete(functions_of(call), arg(call, 2)))
        return reply_error(call, "ERR Library not found");
    call_changed(call);
    return reply_ok(call);
}

SUBCOMMAND(function, flush, .arity = -2, CHANGES_FUNCTIONS(0), .syntax = "[ASYNC|SYNC]",
           .summary = "Removes all libraries.");

static Replied cmd_function_flush(Call *call) {
    if (call->arg_count > 3) return reply_subcommand_syntax(call);
    if (!has_valid_flush_mode(call))
        return reply_error(call, "ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
    functions_clear(functions_of(call));
    sandbox_collect(&scripts_of(call)->runner.sandbox);
    call_changed(call);
    return reply_ok(call);
}

SUBCOMMAND(function, dump, .arity = 2, .flags = SCRIPTING_FLAGS, .acl = ACL_SCRIPTING,
           .since = "7.0.0", .summary = "Gives all libraries as a payload for FUNCTION RESTORE.");

static Replied cmd_function_dump(Call *call) {
    RdbWriter writer = {.compresses = true};
    functions_write(call->executor->engine, &writer);
    rdb_payload_seal(&writer.out, 0, RDB_VERSION_PORTABLE);
    reply_bulk(call, buffer_slice(&writer.out));
    rdb_writer_free(&writer);
    return REPLIED;
}

static bool load_payload(const Call *call, Functions *incoming, Buffer *error) {
    Slice body, text;
    unsigned version;
    if (!rdb_payload_open(arg(call, 2), &body, &version)) {
        buffer_printf(error, "DUMP payload version or checksum are wrong");
        return false;
    }
    RdbReader reader = rdb_reader(body, version);
    for (uint8_t opcode; error->size == 0 && reader.rest.size > 0;) {
        if (!rdb_read_byte(&reader, &opcode) || opcode != RDB_OPCODE_FUNCTION)
            buffer_printf(error, "given type is not a function");
        else if (!rdb_read_string(&reader, &text))
            buffer_printf(error, "Failed loading library payload");
        else functions_load(incoming, text, nullptr, is_timed(call), error);
    }
    rdb_reader_free(&reader);
    return error->size == 0;
}

static bool are_all_new(const Functions *functions, const Functions *incoming, Buffer *error) {
    EACH_LIBRARY (incoming, library) {
        if (!functions_find_library(functions, slice_of(library->name))) continue;
        buffer_printf(error, "Library %s already exists", library->name);
        return false;
    }
    return true;
}

SUBCOMMAND(function, restore, .arity = -3, CHANGES_FUNCTIONS(CMD_DENYOOM),
           .syntax = "serialized-value [FLUSH|APPEND|REPLACE]",
           .summary = "Adds the libraries in a payload of FUNCTION DUMP.");

static Replied cmd_function_restore(Call *call) {
    if (call->arg_count > 4) return reply_subcommand_syntax(call);
    bool flushes = arg_is(call, 3, "flush");
    bool appends = call->arg_count == 3 || arg_is(call, 3, "append");
    if (!flushes && !appends && !arg_is(call, 3, "replace"))
        return reply_error(call, "ERR Wrong restore policy given, value should be either FLUSH, "
                                 "APPEND or REPLACE.");
    Functions *functions = functions_of(call), incoming;
    functions_init(&incoming, functions->runner);
    Buffer error = {};
    bool is_loaded = load_payload(call, &incoming, &error) &&
                     (!appends || are_all_new(functions, &incoming, &error));
    if (is_loaded && flushes) functions_clear(functions);
    if (!is_loaded || !functions_merge(functions, &incoming, &error)) {
        functions_clear(&incoming);
        return reply_and_free_error(call, &error);
    }
    call_changed(call);
    return reply_ok(call);
}

static void describe_function(Call *call, const Function *function) {
    reply_map(call, 3);
    reply_text(call, "name"), reply_text(call, function->name);
    reply_text(call, "description");
    if (function->description) reply_text(call, function->description);
    else reply_null(call);
    reply_text(call, "flags"), reply_set(call, (size_t)__builtin_popcount(function->flags));
    for (unsigned i = 0; script_flag_names[i]; i++)
        if (function->flags & 1U << i) reply_status(call, script_flag_names[i]);
}

static void describe_library(Call *call, const Library *library, bool with_code) {
    reply_map(call, with_code ? 4 : 3);
    reply_text(call, "library_name"), reply_text(call, library->name);
    reply_text(call, "engine"), reply_text(call, "LUA");
    reply_text(call, "functions"), reply_array(call, library->functions.count);
    VECTOR_EACH (&library->functions, function) describe_function(call, *function);
    if (with_code) reply_text(call, "library_code"), reply_bulk(call, buffer_slice(&library->text));
}

SUBCOMMAND(function, list, .arity = -2, .flags = SCRIPTING_FLAGS, .acl = ACL_SCRIPTING,
           .tips = "nondeterministic_output_order", .since = "7.0.0",
           .syntax = "[LIBRARYNAME library-name-pattern] [WITHCODE]",
           .summary = "Describes the libraries and their functions.");

static Replied cmd_function_list(Call *call) {
    bool with_code = false;
    size_t pattern_at = 0;
    for (size_t i = 2; i < call->arg_count; i++) {
        if (!with_code && arg_is(call, i, "withcode")) with_code = true;
        else if (pattern_at || !arg_is(call, i, "libraryname"))
            return reply_errorf(call, "ERR Unknown argument %.*s", SLICE_PRINT(arg(call, i)));
        else if ((pattern_at = ++i) == call->arg_count)
            return reply_error(call, "ERR library name argument was not given");
    }
    size_t mark = reply_mark(call), count = 0;
    EACH_LIBRARY (functions_of(call), library) {
        if (pattern_at && !glob_match_nocase(arg(call, pattern_at), slice_of(library->name)))
            continue;
        describe_library(call, library, with_code);
        count++;
    }
    return reply_array_at(call, mark, count);
}

static void describe_run(Call *call, const Run *run) {
    reply_map(call, 3);
    reply_text(call, "name"), reply_text(call, run->name);
    reply_text(call, "command"), reply_array(call, run->call->arg_count);
    for (size_t i = 0; i < run->call->arg_count; i++) reply_bulk(call, arg(run->call, i));
    reply_text(call, "duration_ms"),
        reply_int(call, (clock_monotonic_us() - run->started_us) / 1000);
}

SUBCOMMAND(function, stats, .arity = 2, .flags = SCRIPTING_FLAGS | CMD_ALLOW_BUSY,
           .acl = ACL_SCRIPTING, .tips = "nondeterministic_output " TIPS_ALL_SHARDS("special"),
           .since = "7.0.0", .summary = "Describes the running function, and counts the others.");

static Replied cmd_function_stats(Call *call) {
    const Functions *functions = functions_of(call);
    const Run *run = functions->runner->run;
    if (run && !run->is_function) return reply_error(call, busy_error(OBSTACLE_BUSY_SCRIPT));
    reply_map(call, 2);
    reply_text(call, "running_script");
    if (run) describe_run(call, run);
    else reply_null(call);
    reply_text(call, "engines"), reply_map(call, 1);
    reply_text(call, "LUA"), reply_map(call, 2);
    reply_text(call, "libraries_count");
    reply_int(call, (int64_t)table_count(&functions->libraries_named));
    reply_text(call, "functions_count");
    return reply_int(call, (int64_t)table_count(&functions->functions_named));
}

SUBCOMMAND(function, kill, .arity = 2, .flags = SCRIPTING_FLAGS | CMD_ALLOW_BUSY,
           .acl = ACL_SCRIPTING, .tips = TIPS_ALL_SHARDS("one_succeeded"), .since = "7.0.0",
           .summary = "Stops the running function, unless it has written.");

static Replied cmd_function_kill(Call *call) {
    return runner_kill(&scripts_of(call)->runner, call, true);
}
