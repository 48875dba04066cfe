#include "commands/hotkeys.h"

#include <sys/resource.h>

#include "commands/handler.h"
#include "commands/info.h"
#include "containers/top_names.h"

#define COMMAND_GROUP "server"

enum { METRIC_CPU, METRIC_NET };

constexpr int SHARDS = 16; // By key, so that workers seldom meet.
constexpr int NAME_BYTES_MAX = 1024;
constexpr int LAST_SLOT = 16383;

typedef struct Options {
    bool metrics[TOP_MEASURES];
    int64_t count, duration_seconds, sample_ratio;
} Options;

typedef struct Moment {
    int64_t at_ms, user_ms, system_ms;
} Moment;

typedef struct Shard {
    alignas(CACHE_LINE) Lock lock;
    TopNames top;
} Shard;

struct Hotkeys {
    Shard shards[SHARDS];
    _Atomic int64_t all_ns, all_bytes, sampled_bytes;
    _Atomic bool is_active; // Whoever clears it sets `end`.
    Options options;        // Its count is 0 if there is no collection.
    Moment start, end;
};

Hotkeys *hotkeys_new() { return mem_zalloc_aligned(sizeof(Hotkeys)); }

static void clear(Hotkeys *hotkeys) {
    for (size_t i = 0; i < SHARDS; i++) top_names_free(&hotkeys->shards[i].top);
    hotkeys->options = (Options){};
    hotkeys->all_ns = hotkeys->all_bytes = hotkeys->sampled_bytes = 0;
}

void hotkeys_free(Hotkeys *hotkeys) {
    clear(hotkeys);
    mem_free(hotkeys);
}

bool hotkeys_are_collected(const Hotkeys *hotkeys) {
    return atomic_load_explicit(&hotkeys->is_active, memory_order_relaxed);
}

static Moment moment_at(int64_t at_ms) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (Moment){at_ms, usage.ru_utime.tv_sec * 1000 + usage.ru_utime.tv_usec / 1000,
                    usage.ru_stime.tv_sec * 1000 + usage.ru_stime.tv_usec / 1000};
}

static void stop(Hotkeys *hotkeys, int64_t at_ms) {
    if (atomic_exchange(&hotkeys->is_active, false)) hotkeys->end = moment_at(at_ms);
}

// A collection's time runs out when someone next looks, so it needs no timer.
static Hotkeys *hotkeys_now(const Executor *executor) {
    Hotkeys *hotkeys = executor->engine->hotkeys;
    int64_t limit_ms = hotkeys->options.duration_seconds * 1000;
    if (limit_ms && executor->now_ms >= hotkeys->start.at_ms + limit_ms)
        stop(hotkeys, hotkeys->start.at_ms + limit_ms);
    return hotkeys;
}

static size_t header_bytes(size_t number) {
    return slice_from_int64(&(Digits){}, (int64_t)number).size + 3;
}

static size_t request_bytes(const Call *call) {
    size_t bytes = header_bytes(call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++)
        bytes += header_bytes(call->args[i].size) + call->args[i].size + 2;
    return bytes;
}

// A command's keys get equal shares.
static void charge_keys(Hotkeys *hotkeys, const Call *call, int64_t duration_ns, int64_t bytes) {
    KeyRefs keys = {};
    command_find_keys(call->command, call->args, call->arg_count, &keys);
    VECTOR_EACH (&keys, key) {
        if (key->flags & KEY_NOT_KEY) continue;
        int64_t shares[] = {[METRIC_CPU] = duration_ns / (int64_t)keys.count,
                            [METRIC_NET] = bytes / (int64_t)keys.count};
        Slice name = slice_prefix(call->args[key->index], NAME_BYTES_MAX);
        Shard *shard = &hotkeys->shards[keyhash_partition(keyhash(name), SHARDS)];
        lock_acquire(&shard->lock);
        top_names_add(&shard->top, name, shares);
        lock_release(&shard->lock);
    }
    if (keys.count > 0) hotkeys->sampled_bytes += bytes;
    vector_free(&keys);
}

void hotkeys_note(const Call *call, int64_t duration_ns, size_t reply_bytes) {
    Hotkeys *hotkeys = hotkeys_now(call->executor);
    // What scripts and transactions cost is counted by the commands inside them.
    bool runs_others = call->command->acl & (ACL_SCRIPTING | ACL_TRANSACTION);
    if (!hotkeys->is_active || runs_others) return;
    int64_t bytes = call->scripted ? 0 : (int64_t)(request_bytes(call) + reply_bytes);
    hotkeys->all_ns += duration_ns;
    hotkeys->all_bytes += bytes;
    if (rng_below(&call->executor->rng, (uint64_t)hotkeys->options.sample_ratio) == 0)
        charge_keys(hotkeys, call, duration_ns, bytes);
}

constexpr int CONTROLS = CMD_ADMIN | CMD_NOSCRIPT | CMD_EXCLUSIVE;

CONTAINER(hotkeys, .since = "8.6.0", .summary = "Finds the keys that cost the most.");
HELP_SUBCOMMAND(hotkeys, 0);

// Moves `at` past them.
static bool parse_metrics(Call *call, size_t *at, Options *options) {
    static const char *const names[] = {[METRIC_CPU] = "CPU", [METRIC_NET] = "NET"};
    if (call->arg_count < 4 || !arg_is(call, 2, "metrics"))
        return refuse(call, "ERR METRICS parameter is required");
    int64_t count;
    if (!arg_int64_between(call, 3, 1, TOP_MEASURES, "ERR METRICS count must be > 0 and <= 2",
                           &count))
        return false;
    *at = 4 + (size_t)count;
    if (*at > call->arg_count)
        return refuse(call, "ERR METRICS count does not match number of metric types provided");
    for (size_t metric = 0; metric < TOP_MEASURES; metric++) {
        for (size_t i = 4; i < *at; i++) {
            if (!arg_is(call, i, names[metric])) continue;
            if (options->metrics[metric])
                return refusef(call, "ERR METRICS %s defined more than once!", names[metric]);
            options->metrics[metric] = true;
        }
    }
    return options->metrics[METRIC_CPU] || options->metrics[METRIC_NET] ||
           refuse(call, "ERR METRICS no valid metrics passed. Supported: CPU|NET");
}

static bool parse_option(Call *call, size_t at, Options *options) {
    if (at + 1 == call->arg_count) return refuse(call, ERR_SYNTAX);
    if (arg_is(call, at, "count"))
        return arg_int64_between(call, at + 1, 1, 64, "ERR COUNT must be between 1 and 64",
                                 &options->count);
    if (arg_is(call, at, "duration"))
        return arg_int64_between(call, at + 1, 1, 1000000,
                                 "ERR DURATION must be between 1 and 1000000",
                                 &options->duration_seconds);
    if (arg_is(call, at, "sample"))
        return arg_int64_between(call, at + 1, 1, INT32_MAX, "ERR SAMPLE ratio must be positive",
                                 &options->sample_ratio);
    if (arg_is(call, at, "slots"))
        return refuse(call, "ERR SLOTS parameter cannot be used in non-cluster mode");
    return refuse(call, ERR_SYNTAX);
}

SUBCOMMAND(hotkeys, start, .arity = -2, .flags = CONTROLS, .tips = "request_policy:special",
           .since = "8.6.0",
           .syntax = "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio]",
           .summary = "Starts adding up what each key costs.");

static Replied cmd_hotkeys_start(Call *call) {
    Hotkeys *hotkeys = hotkeys_now(call->executor);
    if (hotkeys->is_active)
        return reply_error(call, "ERR hotkey tracking session already in progress");
    Options options = {.count = 10, .sample_ratio = 1};
    size_t at;
    if (!parse_metrics(call, &at, &options)) return REPLIED;
    for (; at < call->arg_count; at += 2)
        if (!parse_option(call, at, &options)) return REPLIED;
    clear(hotkeys);
    hotkeys->options = options;
    hotkeys->start = moment_at(call->now_ms);
    hotkeys->is_active = true;
    return reply_ok(call);
}

SUBCOMMAND(hotkeys, stop, .arity = 2, .flags = CONTROLS, .tips = "request_policy:special",
           .since = "8.6.0", .summary = "Stops adding up, and keeps the result.");

static Replied cmd_hotkeys_stop(Call *call) {
    Hotkeys *hotkeys = hotkeys_now(call->executor);
    if (!hotkeys->is_active) return reply_null(call);
    stop(hotkeys, call->now_ms);
    return reply_ok(call);
}

SUBCOMMAND(hotkeys, reset, .arity = 2, .flags = CONTROLS, .tips = "request_policy:special",
           .since = "8.6.0", .summary = "Drops the result.");

static Replied cmd_hotkeys_reset(Call *call) {
    Hotkeys *hotkeys = hotkeys_now(call->executor);
    if (hotkeys->is_active)
        return reply_error(call, "ERR hotkey tracking session in progress, stop tracking first");
    clear(hotkeys);
    return reply_ok(call);
}

static void reply_hottest(Call *call, const Hotkeys *hotkeys, size_t metric, int64_t unit) {
    TopNameList names = {};
    for (size_t i = 0; i < SHARDS; i++) {
        VECTOR_EACH (&hotkeys->shards[i].top.all, name) {
            if ((*name)->weights[metric] > 0) vector_push(&names, *name);
        }
    }
    top_names_sort(names.items, names.count, metric);
    names.count = MIN(names.count, (size_t)hotkeys->options.count);
    reply_array(call, 2 * names.count);
    VECTOR_EACH (&names, name) {
        reply_bulk(call, (*name)->name);
        reply_int(call, ((*name)->weights[metric] + unit - 1) / unit);
    }
    vector_free(&names);
}

SUBCOMMAND(hotkeys, get, .arity = 2, .flags = CONTROLS,
           .tips = "nondeterministic_output request_policy:special response_policy:special",
           .since = "8.6.0", .summary = "Gives the keys that have cost the most.");

static Replied cmd_hotkeys_get(Call *call) {
    const Hotkeys *hotkeys = hotkeys_now(call->executor);
    if (hotkeys->options.count == 0) return reply_null(call);
    bool by_cpu = hotkeys->options.metrics[METRIC_CPU];
    bool by_net = hotkeys->options.metrics[METRIC_NET];
    Moment start = hotkeys->start;
    Moment end = hotkeys->is_active ? moment_at(call->now_ms) : hotkeys->end;

    reply_array(call, 1);
    reply_map(call, 7 + (by_cpu ? 3 : 0) + (by_net ? 2 : 0));
    reply_named_int(call, "tracking-active", hotkeys->is_active);
    reply_named_int(call, "sample-ratio", hotkeys->options.sample_ratio);
    reply_text(call, "selected-slots");
    reply_array(call, 1), reply_array(call, 2), reply_int(call, 0), reply_int(call, LAST_SLOT);
    reply_named_int(call, "all-commands-all-slots-us", hotkeys->all_ns / 1000);
    reply_named_int(call, "net-bytes-all-commands-all-slots", hotkeys->all_bytes);
    reply_named_int(call, "collection-start-time-unix-ms", start.at_ms);
    reply_named_int(call, "collection-duration-ms", end.at_ms - start.at_ms);
    if (by_cpu) reply_named_int(call, "total-cpu-time-user-ms", end.user_ms - start.user_ms);
    if (by_cpu) reply_named_int(call, "total-cpu-time-sys-ms", end.system_ms - start.system_ms);
    if (by_net) reply_named_int(call, "total-net-bytes", hotkeys->sampled_bytes);
    if (by_cpu) reply_text(call, "by-cpu-time-us"), reply_hottest(call, hotkeys, METRIC_CPU, 1000);
    if (by_net) reply_text(call, "by-net-bytes"), reply_hottest(call, hotkeys, METRIC_NET, 1);
    return REPLIED;
}

INFO_FIELDS(hotkeys, INFO_HOTKEYS) {
    info_int(out, "hotkeys-tracking-active", hotkeys_now(executor)->is_active);
}
