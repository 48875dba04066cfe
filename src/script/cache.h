// The compiled scripts of EVAL and SCRIPT LOAD.
//
// Threads:    Under the exclusive gate.
// Invariants: 1. Each script is in both maps, so that EVAL computes no digest of a known text.
//             2. What SCRIPT LOAD brought stays until SCRIPT FLUSH. Of the rest only the most
//                recently used are kept.
#pragma once
#include "base/link.h"
#include "containers/table.h"
#include "script/digest.h"
#include "script/sandbox.h"

typedef struct Script {
    Digest digest;
    int reference; // Of its function, in Lua's registry.
    unsigned flags;
    Buffer text;
    Link in_recent; // Alone if it stays.
} Script;

typedef struct ScriptCache {
    Sandbox *sandbox;
    Table by_digest, by_text;
    Link recent; // The least recently used comes first.
    size_t recent_count, recent_bytes, text_bytes;
    int64_t evicted;
} ScriptCache;

void cache_init(ScriptCache *cache, Sandbox *sandbox);
void cache_clear(ScriptCache *cache);

Script *cache_find(ScriptCache *cache, Slice digest); // In either case; null if absent.

// Finds or compiles the script. On failure gives null and appends the reason.
Script *cache_add(ScriptCache *cache, Slice text, bool stays, Buffer *error);

void cache_note_use(ScriptCache *cache, Script *script);
