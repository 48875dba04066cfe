// What INFO and MEMORY tell about the memory of the whole server.
#include <inttypes.h>

#include "base/machine.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "commands/janitor.h"
#include "commands/memory_limit.h"
#include "server/client_memory.h"
#include "server/persistence.h"
#include "server/server.h"
#include "store/policy.h"
#include "store/reaper.h"

#define COMMAND_GROUP "server"

typedef struct Figures {
    int64_t used, peak, startup, resident, clients, log_buffer;
    int64_t overhead, dataset; // What is used is one or the other.
    int64_t allocated, active, heap_resident;
} Figures;

static Figures measure(Engine *engine) {
    HeapTotals heap = heap_totals();
    Figures figures = {
        .used = memory_used_bytes(engine),
        .startup = engine->memory->startup_bytes,
        .resident = (int64_t)heap_resident_bytes(),
        .clients = client_memory_total(engine->server),
        .log_buffer = (int64_t)journal_unwritten(engine->server->persistence->journal),
        .allocated = (int64_t)heap.allocated,
        .active = (int64_t)heap.active,
        .heap_resident = (int64_t)heap.resident,
    };
    figures.peak = engine->memory->peak_bytes;
    figures.overhead = MIN(figures.startup + figures.clients + figures.log_buffer, figures.used);
    figures.dataset = figures.used - figures.overhead;
    return figures;
}

static double ratio(int64_t part, int64_t whole) {
    return whole > 0 ? (double)part / (double)whole : 0;
}

static double dataset_percent(const Figures *figures) {
    return 100 * ratio(figures->dataset, figures->used - figures->startup);
}

static void info_overhead(Buffer *out, const char *name, int64_t outer, int64_t inner) {
    buffer_printf(out, "%s_ratio:%.2f\r\n%s_bytes:%" PRId64 "\r\n", name, ratio(outer, inner), name,
                  outer - inner);
}

INFO_FIELDS(memory, INFO_MEMORY, .lead = true) {
    Engine *engine = executor->engine;
    Figures now = measure(engine);
    info_bytes(out, "used_memory", (size_t)now.used);
    info_bytes(out, "used_memory_rss", (size_t)now.resident);
    info_bytes(out, "used_memory_peak", (size_t)now.peak);
    buffer_printf(out, "used_memory_peak_perc:%.2f%%\r\n", 100 * ratio(now.used, now.peak));
    info_int(out, "used_memory_overhead", now.overhead);
    info_int(out, "used_memory_startup", now.startup);
    info_int(out, "used_memory_dataset", now.dataset);
    buffer_printf(out, "used_memory_dataset_perc:%.2f%%\r\n", dataset_percent(&now));
    info_int(out, "allocator_allocated", now.allocated);
    info_int(out, "allocator_active", now.active);
    info_int(out, "allocator_resident", now.heap_resident);
    info_bytes(out, "total_system_memory", (size_t)machine_memory_bytes());
    info_bytes(out, "maxmemory", memory_is_limited() ? (size_t)memory_limit_bytes() : 0);
    info_text(out, "maxmemory_policy", policy_name());
    info_overhead(out, "allocator_frag", now.active, now.allocated);
    info_overhead(out, "allocator_rss", now.heap_resident, now.active);
    info_overhead(out, "rss_overhead", now.resident, now.heap_resident);
    info_overhead(out, "mem_fragmentation", now.resident, now.used);
    info_int(out, "mem_not_counted_for_evict", memory_exempt_bytes());
    info_int(out, "mem_clients_normal", now.clients);
    info_int(out, "mem_aof_buffer", now.log_buffer);
    info_text(out, "mem_allocator", heap_name());
    info_int(out, "active_defrag_running", janitor_is_compacting(engine->janitor));
    info_int(out, "lazyfree_pending_objects", reaper_backlog(engine->reaper));
    info_int(out, "lazyfreed_objects", reaper_finished(engine->reaper));
}

INFO_FIELDS(eviction, INFO_STATS) {
    Engine *engine = executor->engine;
    int64_t keys = 0, since_us = engine->memory->over_since_us;
    int64_t over_us = since_us ? clock_monotonic_us() - since_us : 0;
    VECTOR_EACH (&engine->executors, each) keys += (*each)->stats.evicted_keys;
    info_int(out, "evicted_keys", keys);
    info_int(out, "evicted_clients", engine->server->clients.evicted);
    info_int(out, "total_eviction_exceeded_time",
             (engine->memory->earlier_over_us + over_us) / 1000);
    info_int(out, "current_eviction_exceeded_time", over_us / 1000);
    info_int(out, "active_defrag_passes", janitor_compactions(engine->janitor));
    info_int(out, "total_active_defrag_time", janitor_compacting_ms(engine->janitor));
}

INFO_RESET(memory) {
    Engine *engine = executor->engine;
    engine->server->clients.evicted = 0;
    engine->memory->earlier_over_us = 0;
    reaper_reset_finished(engine->reaper);
}

#define REPORT_TIPS "nondeterministic_output request_policy:all_shards response_policy:special"

SUBCOMMAND(memory, stats, .arity = 2, .flags = CMD_EXCLUSIVE, .tips = REPORT_TIPS, .since = "4.0.0",
           .summary = "Gives figures about the server's memory.");

static Replied cmd_memory_stats(Call *call) {
    Engine *engine = call->executor->engine;
    Figures now = measure(engine);
    int64_t keys = 0;
    for (uint32_t db = 0; db < engine->store->databases_used; db++)
        keys += store_tally(call->executor->access, db).keys;
    const struct {
        const char *name;
        int64_t value;
    } counts[] = {
        {"peak.allocated", now.peak},
        {"total.allocated", now.used},
        {"startup.allocated", now.startup},
        {"clients.normal", now.clients},
        {"aof.buffer", now.log_buffer},
        {"overhead.total", now.overhead},
        {"keys.count", keys},
        {"keys.bytes-per-key", keys ? now.dataset / keys : 0},
        {"dataset.bytes", now.dataset},
        {"allocator.allocated", now.allocated},
        {"allocator.active", now.active},
        {"allocator.resident", now.heap_resident},
        {"allocator-fragmentation.bytes", now.active - now.allocated},
        {"allocator-rss.bytes", now.heap_resident - now.active},
        {"rss-overhead.bytes", now.resident - now.heap_resident},
        {"fragmentation.bytes", now.resident - now.used},
    };
    const struct {
        const char *name;
        double value;
    } ratios[] = {
        {"dataset.percentage", dataset_percent(&now)},
        {"peak.percentage", 100 * ratio(now.used, now.peak)},
        {"allocator-fragmentation.ratio", ratio(now.active, now.allocated)},
        {"allocator-rss.ratio", ratio(now.heap_resident, now.active)},
        {"rss-overhead.ratio", ratio(now.resident, now.heap_resident)},
        {"fragmentation", ratio(now.resident, now.used)},
    };
    reply_map(call, COUNT_OF(counts) + COUNT_OF(ratios));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        reply_text(call, counts[i].name);
        reply_int(call, counts[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        reply_text(call, ratios[i].name);
        reply_double(call, ratios[i].value);
    }
    return REPLIED;
}

SUBCOMMAND(memory, doctor, .arity = 2, .tips = REPORT_TIPS, .since = "4.0.0",
           .summary = "Describes anything amiss with the server's memory.");

static Replied cmd_memory_doctor(Call *call) {
    constexpr int NOTABLE_BYTES = 32 << 20;
    Figures now = measure(call->executor->engine);
    Buffer *text = &call->executor->scratch;
    text->size = 0;
    if (policy_current().order == EVICT_NOTHING && ratio(now.used, memory_limit_bytes()) > 0.9)
        buffer_printf(text, "Over 90%% of maxmemory is in use, and at 100%% writes are refused. "
                            "Raise it, delete keys or choose a maxmemory-policy.\n");
    if (now.resident - now.used > MAX(now.used / 2, NOTABLE_BYTES))
        buffer_printf(text,
                      "The process holds %.1f times the memory that it uses. If that lasts, the "
                      "cause is likely a large sorted set that has lost most of its elements: "
                      "COPY it, and RENAME the copy.\n",
                      ratio(now.resident, now.used));
    if (now.clients > MAX(now.used / 4, NOTABLE_BYTES))
        buffer_printf(text,
                      "Clients' buffers take %" PRId64 " MB. CLIENT LIST shows whose, and "
                      "maxmemory-clients bounds them.\n",
                      now.clients >> 20);
    if (text->size == 0) buffer_printf(text, "Nothing is amiss with this server's memory.\n");
    return reply_verbatim(call, buffer_slice(text));
}

SUBCOMMAND(memory, malloc_stats, .arity = 2, .tips = REPORT_TIPS, .since = "4.0.0",
           .summary = "Gives the allocator's own report.");

static Replied cmd_memory_malloc_stats(Call *call) {
    Buffer *text = &call->executor->scratch;
    text->size = 0;
    heap_report(text);
    return reply_verbatim(call, buffer_slice(text));
}

SUBCOMMAND(memory, purge, .arity = 2, .since = "4.0.0",
           .tips = "request_policy:all_shards response_policy:all_succeeded",
           .summary = "Gives free pages back to the system, and starts a compaction.");

static Replied cmd_memory_purge(Call *call) {
    heap_flush_thread();
    heap_purge();
    janitor_request_compaction(call->executor->engine->janitor);
    return reply_ok(call);
}
