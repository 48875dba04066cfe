// All that an engine has for scripts and functions.
//
// Threads: Under the exclusive gate, except for what parallel.h says.
#pragma once
#include "script/cache.h"
#include "script/functions.h"

typedef struct Scripts {
    Runner runner;
    ScriptCache cache;
    Functions functions;
} Scripts;

Scripts *scripts_new(size_t worker_count);
void scripts_free(Scripts *scripts);

static inline Scripts *scripts_of(const Call *call) { return call->executor->engine->scripts; }

// What the rows of the scripting commands share.
enum {
    SCRIPTING_FLAGS = CMD_NOSCRIPT | CMD_EXCLUSIVE,
    RUNNING_FLAGS = SCRIPTING_FLAGS | CMD_STALE | CMD_SKIP_MONITOR | CMD_NO_MANDATORY_KEYS,
};

#define RUNS_ANY_SCRIPT                                                            \
    .arity = -3, .flags = RUNNING_FLAGS | CMD_MAY_REPLICATE, .acl = ACL_SCRIPTING, \
    .keys = {KEYS_COUNTED(2, 1, KEY_MODIFIES)}
#define RUNS_READING_SCRIPT                                                   \
    .arity = -3, .flags = RUNNING_FLAGS | CMD_READONLY, .acl = ACL_SCRIPTING, \
    .keys = {KEYS_COUNTED(2, 1, KEY_READS)}
#define TIPS_ALL_SHARDS(response) "request_policy:all_shards response_policy:" response

// Sends the text with the code ERR, and frees it.
Replied reply_and_free_error(Call *call, Buffer *error);

// Whether the only argument after the subcommand, if any, is SYNC or ASYNC.
bool has_valid_flush_mode(const Call *call);
