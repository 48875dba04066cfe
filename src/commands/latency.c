#include "commands/latency.h"

#include <inttypes.h>

#include "base/setting.h"
#include "commands/handler.h"

#define COMMAND_GROUP "server"

SETTING(threshold_ms, .name = "latency-monitor-threshold", .kind = SETTING_INTEGER, .initial = "0",
        .min = 0, .max = INT64_MAX,
        .summary = "The milliseconds from which LATENCY records an event; 0 records none.");

constexpr int SPIKES_MAX = 160;
constexpr int GRAPH_WIDTH = 50;

static const struct {
    const char *name, *advice;
} events[LATENCY_EVENTS] = {
    [LATENCY_COMMAND] = {"command", "SLOWLOG GET names the commands. Read large collections in "
                                    "parts, and keep scripts short."},
    [LATENCY_FAST_COMMAND] = {"fast-command",
                              "Unless SLOWLOG GET shows very large values, the server is being "
                              "kept from running: look for swapping, and for a limit on its CPU."},
    [LATENCY_EXPIRE_CYCLE] = {"expire-cycle",
                              "Many keys expire at the same time. Spread their deadlines out."},
};

// The longest event of one second.
typedef struct Spike {
    int64_t at_seconds, duration_ms;
} Spike;

typedef struct History {
    size_t count;
    int64_t longest_ms;       // Also of the spikes that have been forgotten.
    Spike spikes[SPIKES_MAX]; // The oldest first.
} History;

struct Latency {
    Lock lock;
    History histories[LATENCY_EVENTS];
};

Latency *latency_new() { return mem_zalloc(sizeof(Latency)); }

void latency_free(Latency *latency) { mem_free(latency); }

static void add_spike(History *history, Spike spike) {
    Spike *spikes = history->spikes;
    if (history->count > 0 && spikes[history->count - 1].at_seconds == spike.at_seconds) {
        Spike earlier = spikes[--history->count];
        spike.duration_ms = MAX(spike.duration_ms, earlier.duration_ms);
    }
    if (history->count == SPIKES_MAX) memmove(spikes, spikes + 1, --history->count * sizeof spike);
    spikes[history->count++] = spike;
    history->longest_ms = MAX(history->longest_ms, spike.duration_ms);
}

void latency_note(Latency *latency, LatencyEvent event, int64_t duration_ns) {
    int64_t least_ms = setting_number(&threshold_ms);
    if (LIKELY(least_ms == 0) || duration_ns / 1000000 < least_ms) return;
    lock_acquire(&latency->lock);
    add_spike(&latency->histories[event], (Spike){clock_unix_ms() / 1000, duration_ns / 1000000});
    lock_release(&latency->lock);
}

static History history_of(const Call *call, LatencyEvent event) {
    Latency *latency = call->executor->engine->latency;
    lock_acquire(&latency->lock);
    History history = latency->histories[event];
    lock_release(&latency->lock);
    return history;
}

static History history_named(const Call *call, Slice name) {
    for (LatencyEvent event = 0; event < LATENCY_EVENTS; event++)
        if (slice_is(name, events[event].name)) return history_of(call, event);
    return (History){};
}

constexpr int ANY_TIME = CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE;

#define REPORT_TIPS "nondeterministic_output request_policy:all_nodes response_policy:special"

CONTAINER(latency, .since = "2.8.13", .summary = "Tells when the server was slow, and at what.");
HELP_SUBCOMMAND(latency, 0);

SUBCOMMAND(latency, latest, .arity = 2, .flags = ANY_TIME, .tips = REPORT_TIPS, .since = "2.8.13",
           .summary = "Gives the latest and the longest spike of each kind of event.");

static Replied cmd_latency_latest(Call *call) {
    size_t mark = reply_mark(call), count = 0;
    for (LatencyEvent event = 0; event < LATENCY_EVENTS; event++) {
        History history = history_of(call, event);
        if (history.count == 0) continue;
        reply_array(call, 4);
        reply_text(call, events[event].name);
        reply_int(call, history.spikes[history.count - 1].at_seconds);
        reply_int(call, history.spikes[history.count - 1].duration_ms);
        reply_int(call, history.longest_ms);
        count++;
    }
    return reply_array_at(call, mark, count);
}

SUBCOMMAND(latency, history, .arity = 3, .flags = ANY_TIME, .tips = REPORT_TIPS, .since = "2.8.13",
           .syntax = "event", .summary = "Gives the time and length of an event's latest spikes.");

static Replied cmd_latency_history(Call *call) {
    History history = history_named(call, arg(call, 2));
    reply_array(call, history.count);
    for (size_t i = 0; i < history.count; i++) {
        reply_array(call, 2);
        reply_int(call, history.spikes[i].at_seconds);
        reply_int(call, history.spikes[i].duration_ms);
    }
    return REPLIED;
}

SUBCOMMAND(latency, graph, .arity = 3, .flags = ANY_TIME, .tips = REPORT_TIPS, .since = "2.8.13",
           .syntax = "event", .summary = "Draws an event's latest spikes.");

static Replied cmd_latency_graph(Call *call) {
    History history = history_named(call, arg(call, 2));
    if (history.count == 0)
        return reply_errorf(call, "ERR No samples available for event '%.*s'",
                            SLICE_PRINT(arg(call, 2)));
    int64_t high_ms = 1, low_ms = INT64_MAX;
    for (size_t i = 0; i < history.count; i++) {
        high_ms = MAX(high_ms, history.spikes[i].duration_ms);
        low_ms = MIN(low_ms, history.spikes[i].duration_ms);
    }
    Buffer *out = &call->executor->scratch;
    out->size = 0;
    buffer_printf(out,
                  "%.*s - high %" PRId64 " ms, low %" PRId64 " ms (all time high %" PRId64 " ms)\n",
                  SLICE_PRINT(arg(call, 2)), high_ms, low_ms, history.longest_ms);
    for (const Spike *spike = history.spikes; spike < history.spikes + history.count; spike++) {
        buffer_printf(out, "%7" PRId64 " s ago %6" PRId64 " ms ",
                      MAX(call->now_ms / 1000 - spike->at_seconds, 0), spike->duration_ms);
        for (int64_t i = 0; i * high_ms < spike->duration_ms * GRAPH_WIDTH; i++)
            buffer_append_byte(out, '#');
        buffer_append_byte(out, '\n');
    }
    return reply_verbatim(call, buffer_slice(out));
}

SUBCOMMAND(latency, doctor, .arity = 2, .flags = ANY_TIME, .tips = REPORT_TIPS, .since = "2.8.13",
           .summary = "Sums up the spikes, with advice.");

static Replied cmd_latency_doctor(Call *call) {
    Buffer *out = &call->executor->scratch;
    out->size = 0;
    for (LatencyEvent event = 0; event < LATENCY_EVENTS; event++) {
        History history = history_of(call, event);
        if (history.count == 0) continue;
        int64_t total_ms = 0;
        for (size_t i = 0; i < history.count; i++) total_ms += history.spikes[i].duration_ms;
        buffer_printf(out,
                      "%s: %zu latency spikes, %" PRId64 " ms on average, %" PRId64
                      " ms at worst.\n  %s\n",
                      events[event].name, history.count, total_ms / (int64_t)history.count,
                      history.longest_ms, events[event].advice);
    }
    if (out->size > 0) return reply_verbatim(call, buffer_slice(out));
    if (setting_is_on(&threshold_ms))
        return reply_verbatim(call, SLICE("No event has reached latency-monitor-threshold.\n"));
    return reply_verbatim(call, SLICE("Latency monitoring is disabled. To enable it: CONFIG SET "
                                      "latency-monitor-threshold <milliseconds>\n"));
}

SUBCOMMAND(latency, reset, .arity = -2, .flags = ANY_TIME,
           .tips = "request_policy:all_nodes response_policy:agg_sum", .since = "2.8.13",
           .syntax = "[event ...]", .summary = "Forgets the spikes of some events, or of all.");

static Replied cmd_latency_reset(Call *call) {
    Latency *latency = call->executor->engine->latency;
    int64_t count = 0;
    for (LatencyEvent event = 0; event < LATENCY_EVENTS; event++) {
        bool is_named = call->arg_count == 2;
        for (size_t i = 2; i < call->arg_count; i++)
            is_named |= arg_is(call, i, events[event].name);
        if (!is_named) continue;
        lock_acquire(&latency->lock);
        count += latency->histories[event].count > 0;
        latency->histories[event] = (History){};
        lock_release(&latency->lock);
    }
    return reply_int(call, count);
}
