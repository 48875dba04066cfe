#include "script/scripts.h"

#include "commands/handler.h"
#include "commands/info.h"

Scripts *scripts_new(size_t worker_count) {
    Scripts *scripts = mem_zalloc(sizeof *scripts);
    runner_open(&scripts->runner);
    cache_init(&scripts->cache, &scripts->runner.sandbox, worker_count);
    functions_init(&scripts->functions, &scripts->runner);
    return scripts;
}

void scripts_free(Scripts *scripts) {
    cache_destroy(&scripts->cache);
    functions_clear(&scripts->functions);
    runner_close(&scripts->runner);
    mem_free(scripts);
}

Replied reply_and_free_error(Call *call, Buffer *error) {
    reply_errorf(call, "ERR %s", buffer_text(error));
    buffer_free(error);
    return REPLIED;
}

bool has_valid_flush_mode(const Call *call) {
    return call->arg_count == 2 ||
           (call->arg_count == 3 && (arg_is(call, 2, "sync") || arg_is(call, 2, "async")));
}

INFO_FIELDS(script_memory, INFO_MEMORY) {
    const Scripts *scripts = executor->engine->scripts;
    size_t lua_bytes = scripts->runner.sandbox.used_bytes, total_bytes = lua_bytes;
    for (size_t i = 0; i < scripts->cache.parallel_count; i++) {
        const Runner *runner = scripts->cache.parallel_runners[i];
        total_bytes += runner ? runner->sandbox.used_bytes : 0;
    }
    info_bytes(out, "used_memory_lua", lua_bytes);
    info_int(out, "used_memory_vm_eval", (int64_t)lua_bytes);
    info_bytes(out, "used_memory_vm_total", total_bytes); // With the workers' own states.
    info_int(out, "used_memory_scripts_eval", (int64_t)scripts->cache.text_bytes);
    info_int(out, "number_of_cached_scripts", (int64_t)table_count(&scripts->cache.by_digest));
    info_int(out, "number_of_functions", (int64_t)table_count(&scripts->functions.functions_named));
    info_int(out, "number_of_libraries", (int64_t)table_count(&scripts->functions.libraries_named));
}

INFO_FIELDS(script_stats, INFO_STATS) {
    info_int(out, "evicted_scripts", executor->engine->scripts->cache.evicted);
    int64_t parallel = 0, repeated = 0;
    VECTOR_EACH (&executor->engine->executors, each) {
        parallel += (*each)->stats.parallel_scripts;
        repeated += (*each)->stats.repeated_scripts;
    }
    info_int(out, "parallel_scripts", parallel);
    info_int(out, "repeated_scripts", repeated);
}
