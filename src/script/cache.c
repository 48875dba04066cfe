#include "script/cache.h"

#include "base/mem.h"
#include "containers/name_map.h"
#include "script/shebang.h"

// The count is Redis's, on which clients that send EVAL once and then EVALSHA may rely.
constexpr int RECENT_MAX = 500;
constexpr int RECENT_BYTES_MAX = 32 << 20;

// What one worker's Lua state may hold. A script that needs more runs in the shared one.
constexpr int PARALLEL_BYTES_MAX = 8 << 20;

// With one worker nothing runs in parallel, so the exclusive gate costs less than a Rollback.
void cache_init(ScriptCache *cache, Sandbox *sandbox, size_t worker_count) {
    *cache = (ScriptCache){.sandbox = sandbox,
                           .parallel_runners = mem_zalloc(worker_count * sizeof(Runner *)),
                           .parallel_count = worker_count > 1 ? worker_count : 0};
    link_init(&cache->recent);
}

static void leave_recent(ScriptCache *cache, Script *script) {
    if (link_is_alone(&script->in_recent)) return;
    link_remove(&script->in_recent);
    cache->recent_count--;
    cache->recent_bytes -= script->text.size;
}

static void drop(ScriptCache *cache, Script *script) {
    leave_recent(cache, script);
    name_map_remove(&cache->by_text, buffer_slice(&script->text));
    luaL_unref(cache->sandbox->lua, LUA_REGISTRYINDEX, script->reference);
    for (size_t i = 0; i < cache->parallel_count; i++) {
        int reference = script->parallel_references[i];
        if (reference != LUA_NOREF)
            luaL_unref(cache->parallel_runners[i]->sandbox.lua, LUA_REGISTRYINDEX, reference);
    }
    cache->text_bytes -= script->text.size;
    buffer_free(&script->text);
    mem_free(script);
}

void cache_clear(ScriptCache *cache) {
    Entry entry;
    for (TableWalk walk = table_walk(&cache->by_digest); table_next(&walk, &entry);)
        drop(cache, name_map_get(&cache->by_digest, entry.key));
    table_free(&cache->by_digest, nullptr);
    for (Runner **runner = cache->parallel_runners;
         runner < cache->parallel_runners + cache->parallel_count; runner++) {
        if (*runner) runner_close(*runner);
        mem_free(*runner);
        *runner = nullptr;
    }
}

void cache_destroy(ScriptCache *cache) {
    cache_clear(cache);
    mem_free(cache->parallel_runners);
}

Script *cache_find_text(const ScriptCache *cache, Slice text) {
    return name_map_get(&cache->by_text, text);
}

Script *cache_find(const ScriptCache *cache, Slice digest) {
    Script *script = name_map_get(&cache->by_digest, digest);
    if (LIKELY(script) || digest.size != DIGEST_SIZE) return script;
    char lower[DIGEST_SIZE];
    for (size_t i = 0; i < DIGEST_SIZE; i++) lower[i] = ascii_lower(digest.data[i]);
    return name_map_get(&cache->by_digest, (Slice){lower, DIGEST_SIZE});
}

static void join_recent(ScriptCache *cache, Script *script) {
    while (
        cache->recent_count >= RECENT_MAX ||
        (cache->recent_count > 0 && cache->recent_bytes + script->text.size > RECENT_BYTES_MAX)) {
        Script *oldest = CONTAINER_OF(cache->recent.next, Script, in_recent);
        if (atomic_exchange(&oldest->was_used, false)) {
            link_remove(&oldest->in_recent);
            link_append(&cache->recent, &oldest->in_recent);
            continue;
        }
        name_map_remove(&cache->by_digest, slice_of(oldest->digest.hex));
        drop(cache, oldest);
        cache->evicted++;
    }
    link_append(&cache->recent, &script->in_recent);
    cache->recent_count++;
    cache->recent_bytes += script->text.size;
}

// Gives the function's reference, or LUA_NOREF after appending the reason.
static int compile(Sandbox *sandbox, Slice text, unsigned *flags, Buffer *error) {
    Slice code;
    if (!shebang_read_script(text, &code, flags, error)) return LUA_NOREF;
    if (sandbox_compile(sandbox, code, "@user_script"))
        return luaL_ref(sandbox->lua, LUA_REGISTRYINDEX);
    buffer_printf(error, "Error compiling script (new function): %s",
                  lua_tostring(sandbox->lua, -1));
    lua_pop(sandbox->lua, 1);
    return LUA_NOREF;
}

static NOINLINE Script *script_new(ScriptCache *cache, Slice text, Buffer *error) {
    unsigned flags;
    int reference = compile(cache->sandbox, text, &flags, error);
    if (reference == LUA_NOREF) return nullptr;
    Script *script = mem_alloc(sizeof *script + cache->parallel_count * sizeof(int));
    *script = (Script){.digest = digest_of(text), .reference = reference, .flags = flags};
    script->exclusive_runs_left = SCRIPT_TRIAL_RUNS;
    for (size_t i = 0; i < cache->parallel_count; i++) script->parallel_references[i] = LUA_NOREF;
    buffer_append(&script->text, text);
    link_init(&script->in_recent);
    return script;
}

Script *cache_add(ScriptCache *cache, Slice text, bool stays, Buffer *error) {
    Script *script = cache_find_text(cache, text);
    if (LIKELY(script)) {
        if (stays) leave_recent(cache, script);
        return script;
    }
    if (!(script = script_new(cache, text, error))) return nullptr;
    // Two texts can be made to have one SHA-1. The later takes the name.
    Script *namesake = name_map_remove(&cache->by_digest, slice_of(script->digest.hex));
    if (namesake) drop(cache, namesake);
    if (!stays) join_recent(cache, script);
    name_map_put(&cache->by_digest, slice_of(script->digest.hex), script);
    name_map_put(&cache->by_text, text, script);
    cache->text_bytes += text.size;
    return script;
}

void cache_note_use(Script *script) {
    if (!script->was_used) script->was_used = true;
}

static NOINLINE int compile_for(Runner **runner, const Script *script) {
    if (!*runner) {
        runner_open(*runner = mem_zalloc_aligned(sizeof **runner));
        (*runner)->sandbox.own_limit_bytes = PARALLEL_BYTES_MAX;
    }
    Buffer error = {};
    int reference =
        compile(&(*runner)->sandbox, buffer_slice(&script->text), &(unsigned){}, &error);
    buffer_free(&error);
    return reference;
}

Runner *cache_parallel_copy(ScriptCache *cache, Script *script, size_t worker, int *reference) {
    Runner **runner = &cache->parallel_runners[worker];
    int *own = &script->parallel_references[worker];
    if (UNLIKELY(*own == LUA_NOREF)) *own = compile_for(runner, script);
    *reference = *own;
    return *own == LUA_NOREF ? nullptr : *runner;
}
