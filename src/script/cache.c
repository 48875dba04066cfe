#include "script/cache.h"

#include "base/mem.h"
#include "containers/name_map.h"
#include "script/shebang.h"

// The count is Redis's, on which clients that send EVAL once and then EVALSHA may rely.
constexpr int RECENT_MAX = 500;
constexpr int RECENT_BYTES_MAX = 32 << 20;

void cache_init(ScriptCache *cache, Sandbox *sandbox) {
    *cache = (ScriptCache){.sandbox = sandbox};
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
    cache->text_bytes -= script->text.size;
    buffer_free(&script->text);
    mem_free(script);
}

void cache_clear(ScriptCache *cache) {
    Entry entry;
    for (TableWalk walk = table_walk(&cache->by_digest); table_next(&walk, &entry);)
        drop(cache, name_map_get(&cache->by_digest, entry.key));
    table_free(&cache->by_digest, nullptr);
}

Script *cache_find(ScriptCache *cache, Slice digest) {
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
        name_map_remove(&cache->by_digest, slice_of(oldest->digest.hex));
        drop(cache, oldest);
        cache->evicted++;
    }
    link_append(&cache->recent, &script->in_recent);
    cache->recent_count++;
    cache->recent_bytes += script->text.size;
}

static NOINLINE Script *compile(ScriptCache *cache, Slice text, Buffer *error) {
    lua_State *lua = cache->sandbox->lua;
    Slice code;
    unsigned flags;
    if (!shebang_read_script(text, &code, &flags, error)) return nullptr;
    if (!sandbox_compile(cache->sandbox, code, "@user_script")) {
        buffer_printf(error, "Error compiling script (new function): %s", lua_tostring(lua, -1));
        lua_pop(lua, 1);
        return nullptr;
    }
    Script *script = mem_alloc(sizeof *script);
    *script = (Script){
        .digest = digest_of(text), .reference = luaL_ref(lua, LUA_REGISTRYINDEX), .flags = flags};
    buffer_append(&script->text, text);
    link_init(&script->in_recent);
    return script;
}

Script *cache_add(ScriptCache *cache, Slice text, bool stays, Buffer *error) {
    Script *script = name_map_get(&cache->by_text, text);
    if (LIKELY(script)) {
        if (stays) leave_recent(cache, script);
        return script;
    }
    if (!(script = compile(cache, text, error))) return nullptr;
    // Two texts can be made to have one SHA-1. The later takes the name.
    Script *namesake = name_map_remove(&cache->by_digest, slice_of(script->digest.hex));
    if (namesake) drop(cache, namesake);
    if (!stays) join_recent(cache, script);
    name_map_put(&cache->by_digest, slice_of(script->digest.hex), script);
    name_map_put(&cache->by_text, text, script);
    cache->text_bytes += text.size;
    return script;
}

void cache_note_use(ScriptCache *cache, Script *script) {
    if (link_is_alone(&script->in_recent)) return;
    link_remove(&script->in_recent);
    link_append(&cache->recent, &script->in_recent);
}
