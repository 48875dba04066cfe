#include "commands/engine.h"

#include "base/setting.h"
#include "commands/acl.h"
#include "commands/alarms.h"
#include "commands/errand.h"
#include "commands/executor.h"
#include "commands/hotkeys.h"
#include "commands/janitor.h"
#include "commands/latency.h"
#include "commands/lease.h"
#include "commands/memory_limit.h"
#include "commands/monitor.h"
#include "commands/own_expiry.h"
#include "commands/pause.h"
#include "commands/pubsub.h"
#include "commands/slowlog.h"
#include "commands/tracking.h"
#include "store/reaper.h"
#include "store/view.h"

SETTING(databases, .name = "databases", .kind = SETTING_INTEGER, .initial = "16", .min = 1,
        .max = 1 << 20, .flags = SETTING_FIXED, .summary = "How many databases there are.");

static void wake_range_keeper(void *context, uint32_t range) {
    Engine *engine = context;
    if (range < engine->executors.count) mailbox_ring(&engine->executors.items[range]->mailbox);
}

static void report_freed(void *context) {
    const Engine *engine = context;
    janitor_notice(engine->janitor, true);
}

Engine *engine_new(uint32_t range_count, struct Server *server) {
    Engine *engine = mem_zalloc_aligned(sizeof *engine);
    StoreHooks hooks = {.context = engine, .range_due = wake_range_keeper};
    engine->store = store_new(range_count, (uint32_t)setting_number(&databases), hooks);
    engine->commands = command_table_new();
    engine->pubsub = pubsub_new();
    engine->pauses = pauses_new();
    engine->tracking = tracking_new();
    engine->monitors = monitors_new();
    engine->slowlog = slowlog_new();
    engine->latency = latency_new();
    engine->hotkeys = hotkeys_new();
    engine->reaper = engine->store->reaper = reaper_new(report_freed, engine);
    engine->memory = mem_zalloc_aligned(sizeof(MemoryLimit));
    engine->retries = alarms_new();
    engine->own_expiry = own_expiry_new();
    engine->leases = leases_new();
    engine->server = server;
    return engine;
}

void engine_free(Engine *engine) {
    errands_free(engine->errands);
    leases_free(engine->leases, engine->executors.items[0]);
    VECTOR_EACH (&engine->executors, executor) executor_free(*executor);
    vector_free(&engine->executors);
    acl_free(engine->acl);
    alarms_free(engine->retries);
    own_expiry_free(engine->own_expiry);
    reaper_free(engine->reaper);
    hotkeys_free(engine->hotkeys);
    latency_free(engine->latency);
    slowlog_free(engine->slowlog);
    monitors_free(engine->monitors);
    tracking_free(engine->tracking);
    janitor_free(engine->janitor);
    mem_free(engine->memory);
    pauses_free(engine->pauses);
    pubsub_free(engine->pubsub);
    command_table_free(engine->commands);
    store_free(engine->store);
    mem_free(engine);
}

void engine_unpark(Engine *engine) {
    VECTOR_EACH (&engine->executors, executor) mailbox_unpark(&(*executor)->mailbox);
}

void engine_set_obstacle(Engine *engine, Obstacle obstacle, bool is_there) {
    if (is_there) engine->obstacles |= obstacle;
    else if (atomic_fetch_and(&engine->obstacles, ~obstacle) & obstacle) engine_unpark(engine);
}

void engine_close_view(Engine *engine, View *view) {
    if (!view->store) return;
    view_close(view);
    if (pins_have_turned_away(&engine->store->pins)) engine_unpark(engine);
}

static void append_to_both(void *context, uint32_t first_db, uint32_t last_db, Slice bytes) {
    const Engine *engine = context;
    engine->log.append(engine->log.context, first_db, last_db, bytes);
    engine->stream.append(engine->stream.context, first_db, last_db, bytes);
}

static void route_journal(Engine *engine) {
    if (!engine->stream.append) engine->journal = engine->log;
    else if (!engine->log.append) engine->journal = engine->stream;
    else engine->journal = (EffectSink){engine, append_to_both};
}

void engine_set_log(Engine *engine, EffectSink log) {
    engine->log = log;
    route_journal(engine);
}

void engine_set_stream(Engine *engine, EffectSink stream) {
    engine->stream = stream;
    route_journal(engine);
}
