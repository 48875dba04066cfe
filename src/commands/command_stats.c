#include "commands/command_stats.h"

#include <inttypes.h>

#include "base/real.h"
#include "base/setting.h"
#include "base/words.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "containers/histogram.h"

#define COMMAND_GROUP "server"

// The gap between samples is random, so that it falls in step with no workload. Its bound grows
// by one with so many calls, so that a command that is seldom used is always timed.
constexpr int CALLS_PER_GAP = 32;
constexpr int GAP_MAX = 512;
// A sample that took longer stands for no other call, and the next call is timed as well.
constexpr int TYPICAL_MAX_NS = 10000;

typedef struct Timing {
    int64_t counted_calls, typical_ns, total_ns;
    int64_t logged, logged_total_ns, logged_max_ns;
    Histogram histogram;
} Timing;

static bool parse_percentile(Slice word, double *percent) {
    return slice_to_double(word, percent) && *percent >= 0 && *percent <= 100;
}

static bool parse_percentiles(Slice text, SettingValue *value, Buffer *error) {
    Slices words = {};
    Buffer unquoted = {};
    bool is_valid = words_split(text, &words, &unquoted);
    Buffer plain = {};
    VECTOR_EACH (&words, word) {
        double percent = 0;
        is_valid &= parse_percentile(*word, &percent);
        if (plain.size > 0) buffer_append_byte(&plain, ' ');
        buffer_append(&plain, slice_from_double(&(Digits){}, percent));
    }
    vector_free(&words);
    buffer_free(&unquoted);
    if (is_valid) setting_store_text(value, buffer_slice(&plain));
    else buffer_printf(error, "percentiles must be numbers between 0.0 and 100.0");
    buffer_free(&plain);
    return is_valid;
}

SETTING(keeps_histograms, .name = "latency-tracking", .kind = SETTING_BOOL, .initial = "yes",
        .summary = "Whether a histogram of durations is kept for each command.");

SETTING(percentiles, .name = "latency-tracking-info-percentiles", .kind = SETTING_WORDS,
        .initial = "50 99 99.9", .parse = parse_percentiles,
        .summary = "The percentiles of each command's durations that INFO shows.");

static CommandStats *stats_of(const Call *call) {
    return &call->executor->command_stats[call->command->id];
}

static Timing *timing_of(CommandStats *stats) {
    if (!stats->timing) stats->timing = mem_zalloc(sizeof(Timing));
    return stats->timing;
}

// Adds the time of `calls` calls, which is 0 if the call has been counted before.
static void add_calls(Timing *timing, int64_t calls, int64_t each_ns) {
    timing->counted_calls += calls;
    timing->total_ns += MAX(calls, 1) * each_ns;
    if (setting_is_on(&keeps_histograms)) histogram_add(&timing->histogram, each_ns, calls);
}

static void add_one(CommandStats *stats, int64_t duration_ns) {
    Timing *timing = timing_of(stats);
    add_calls(timing, timing->counted_calls < stats->calls, duration_ns);
}

static void estimate_untimed(CommandStats *stats) {
    Timing *timing = timing_of(stats);
    int64_t untimed = stats->calls - timing->counted_calls;
    if (untimed > 0) add_calls(timing, untimed, timing->typical_ns);
}

void command_stats_add_timed(const Call *call, int64_t duration_ns, bool is_quick) {
    CommandStats *stats = stats_of(call);
    add_one(stats, duration_ns);
    stats->untimed_left = 0;
    if (!is_quick || duration_ns > TYPICAL_MAX_NS) return;
    stats->timing->typical_ns = duration_ns;
    estimate_untimed(stats);
    uint64_t gap_bound = (uint64_t)MIN(stats->calls / CALLS_PER_GAP, GAP_MAX);
    stats->untimed_left = (int64_t)rng_below(&call->executor->rng, gap_bound);
}

void command_stats_add_inferred(const Call *call, int64_t duration_ns) {
    CommandStats *stats = stats_of(call);
    if (timing_of(stats)->counted_calls < stats->calls) add_one(stats, duration_ns);
    stats->untimed_left = 0;
}

void command_stats_add_logged(const Call *call, int64_t duration_ns) {
    Timing *timing = timing_of(stats_of(call));
    timing->logged++;
    timing->logged_total_ns += duration_ns;
    timing->logged_max_ns = MAX(timing->logged_max_ns, duration_ns);
}

void command_stats_clear(Executor *executor) {
    for (size_t id = 0; id < command_table_count(executor->engine->commands); id++) {
        mem_free(executor->command_stats[id].timing);
        executor->command_stats[id] = (CommandStats){};
    }
}

typedef struct Sum {
    int64_t calls, rejected, failed;
    Timing timing;
} Sum;

// A blocked command may fail on another executor than the one that counted its call.
static bool has_figures(const CommandStats *stats) {
    return stats->calls || stats->rejected || stats->failed;
}

// Adds up all executors' figures for a command. Returns false, and writes nothing, if it has none.
static bool add_up(const Engine *engine, const Command *command, Sum *sum) {
    bool is_used = false;
    VECTOR_EACH (&engine->executors, each) {
        CommandStats *stats = &(*each)->command_stats[command->id];
        if (!has_figures(stats)) continue;
        if (!is_used) *sum = (Sum){};
        is_used = true;
        estimate_untimed(stats);
        const Timing *own = stats->timing;
        sum->calls += stats->calls;
        sum->rejected += stats->rejected;
        sum->failed += stats->failed;
        sum->timing.total_ns += own->total_ns;
        sum->timing.logged += own->logged;
        sum->timing.logged_total_ns += own->logged_total_ns;
        sum->timing.logged_max_ns = MAX(sum->timing.logged_max_ns, own->logged_max_ns);
        histogram_merge(&sum->timing.histogram, &own->histogram);
    }
    return is_used;
}

int64_t command_stats_total_us(const Engine *engine) {
    int64_t total_ns = 0;
    size_t count = command_table_count(engine->commands);
    VECTOR_EACH (&engine->executors, each) {
        for (size_t id = 0; id < count; id++) {
            CommandStats *stats = &(*each)->command_stats[id];
            if (!has_figures(stats)) continue;
            estimate_untimed(stats);
            total_ns += stats->timing->total_ns;
        }
    }
    return total_ns / 1000;
}

INFO_FIELDS(commandstats, INFO_COMMANDSTATS) {
    const Engine *engine = executor->engine;
    for (size_t id = 0; id < command_table_count(engine->commands); id++) {
        const Command *command = command_table_at(engine->commands, id);
        Sum sum;
        if (!add_up(engine, command, &sum)) continue;
        const Timing *timing = &sum.timing;
        buffer_printf(out,
                      "cmdstat_%s:calls=%" PRId64 ",usec=%" PRId64
                      ",usec_per_call=%.2f,rejected_calls=%" PRId64 ",failed_calls=%" PRId64,
                      command->full_name.data, sum.calls, timing->total_ns / 1000,
                      (double)timing->total_ns / 1e3 / (double)MAX(sum.calls, 1), sum.rejected,
                      sum.failed);
        if (timing->logged)
            buffer_printf(
                out, ",slowlog_count=%" PRId64 ",slowlog_time_ms_sum=%.2f,slowlog_time_ms_max=%.2f",
                timing->logged, (double)timing->logged_total_ns / 1e6,
                (double)timing->logged_max_ns / 1e6);
        buffer_append(out, SLICE("\r\n"));
    }
}

static void write_percentiles(const Histogram *histogram, const Slices *words, Buffer *out) {
    VECTOR_EACH (words, word) {
        double percent;
        if (!parse_percentile(*word, &percent)) continue;
        buffer_printf(out, "%cp%g=%.3f", word == words->items ? ':' : ',', percent,
                      (double)histogram_percentile(histogram, percent) / 1e3);
    }
    buffer_append(out, SLICE("\r\n"));
}

INFO_FIELDS(latencystats, INFO_LATENCYSTATS) {
    const Engine *engine = executor->engine;
    Slices words = {};
    Buffer unquoted = {};
    words_split(slice_of(setting_text(&percentiles)), &words, &unquoted);
    bool is_shown = words.count > 0 && setting_is_on(&keeps_histograms);
    for (size_t id = 0; is_shown && id < command_table_count(engine->commands); id++) {
        const Command *command = command_table_at(engine->commands, id);
        Sum sum;
        if (!add_up(engine, command, &sum) || sum.timing.histogram.total == 0) continue;
        buffer_printf(out, "latency_percentiles_usec_%s", command->full_name.data);
        write_percentiles(&sum.timing.histogram, &words, out);
    }
    vector_free(&words);
    buffer_free(&unquoted);
}

// Each bound is twice the one before, and is given only if its bucket has something in it.
static void reply_histogram(Call *call, const Histogram *histogram) {
    reply_map(call, 2);
    reply_named_int(call, "calls", histogram->total);
    reply_text(call, "histogram_usec");
    size_t mark = reply_mark(call), bounds = 0;
    for (int64_t bound_ns = 1024, below = 0; below < histogram->total; bound_ns *= 2) {
        int64_t before = below;
        below = histogram_count_below(histogram, bound_ns);
        if (below == before) continue;
        reply_int(call, bound_ns / 1000), reply_int(call, below);
        bounds++;
    }
    reply_map_at(call, mark, bounds);
}

// A container's name stands for its subcommands.
static bool is_asked_for(const Call *call, const Command *command) {
    for (size_t i = 2; i < call->arg_count; i++)
        if (arg_is(call, i, command->full_name.data) ||
            (command->parent && arg_is(call, i, command->parent)))
            return true;
    return call->arg_count == 2;
}

SUBCOMMAND(latency, histogram, .arity = -2,
           .flags = CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_EXCLUSIVE,
           .tips = "nondeterministic_output request_policy:all_nodes response_policy:special",
           .since = "7.0.0", .syntax = "[command ...]",
           .summary = "Counts commands' calls by how long they took.");

static Replied cmd_latency_histogram(Call *call) {
    const Engine *engine = call->executor->engine;
    size_t mark = reply_mark(call), count = 0;
    for (size_t id = 0; id < command_table_count(engine->commands); id++) {
        const Command *command = command_table_at(engine->commands, id);
        Sum sum;
        if (!add_up(engine, command, &sum) || sum.timing.histogram.total == 0 ||
            !is_asked_for(call, command))
            continue;
        reply_bulk(call, command->full_name);
        reply_histogram(call, &sum.timing.histogram);
        count++;
    }
    return reply_map_at(call, mark, count);
}
