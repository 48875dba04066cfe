// The compiled scripts of EVAL and SCRIPT LOAD.
//
// Threads:    It changes under the exclusive gate. The last four functions need only the shared
// one. Invariants: 1. Each script is in both maps, so that EVAL computes no digest of a known text.
//             2. What SCRIPT LOAD brought stays until SCRIPT FLUSH. Of the rest only the most
//                recently used are kept.
#pragma once
#include "base/link.h"
#include "containers/table.h"
#include "script/digest.h"
#include "script/runner.h"

// How many times a script must run without straying before it runs in parallel.
constexpr int SCRIPT_TRIAL_RUNS = 100;

typedef struct Script {
    Digest digest;
    int reference; // Of its function, in Lua's registry.
    unsigned flags;
    Buffer text;
    Link in_recent;                      // Not linked if SCRIPT LOAD brought it.
    _Atomic bool was_used;               // Since it took its place there.
    _Atomic int64_t exclusive_runs_left; // See parallel.h.
    int parallel_references[];           // For each worker, or LUA_NOREF.
} Script;

typedef struct ScriptCache {
    Sandbox *sandbox;
    Runner **parallel_runners; // For each worker, made at its first use.
    size_t parallel_count;
    Table by_digest, by_text;
    Link recent; // The next to be dropped comes first, unless it was used.
    size_t recent_count, recent_bytes, text_bytes;
    int64_t evicted;
} ScriptCache;

void cache_init(ScriptCache *cache, Sandbox *sandbox, size_t worker_count);
void cache_clear(ScriptCache *cache);
void cache_destroy(ScriptCache *cache);

// Finds or compiles the script. On failure gives null and appends the reason.
Script *cache_add(ScriptCache *cache, Slice text, bool stays, Buffer *error);

// The rest may be called inside the shared gate.

Script *cache_find(const ScriptCache *cache, Slice digest); // In either case; null if absent.
Script *cache_find_text(const ScriptCache *cache, Slice text);
void cache_note_use(Script *script);

// For a worker: its own runner, and the script's function there. Null if that lacks the memory.
Runner *cache_parallel_copy(ScriptCache *cache, Script *script, size_t worker, int *reference);
