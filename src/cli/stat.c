// --stat: a line of figures from INFO at each interval.
#include <stdio.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/figures.h"
#include "cli/modes.h"

constexpr int64_t ROWS_PER_HEADING = 20;

#define ROW "%11s %10s %8s %8s %11s %7s %11s"

typedef struct Sample {
    int64_t taken_us, keys, memory, clients, blocked, commands, connections, hits, misses;
    const char *work;
} Sample;

// The number that follows `label` in `*text`, or 0. It leaves `*text` after the label.
static int64_t take_number(Slice *text, const char *label) {
    const char *found = memmem(text->data, text->size, label, strlen(label));
    *text = slice_from(*text, found ? (size_t)(found - text->data) + strlen(label) : text->size);
    size_t size = 0;
    while (size < text->size && text->data[size] >= '0' && text->data[size] <= '9') size++;
    int64_t number;
    return slice_to_int64(slice_prefix(*text, size), &number) ? number : 0;
}

static int64_t field(Slice info, const char *label) { return take_number(&info, label); }

static Sample read_sample(Slice info) {
    Sample sample = {
        .taken_us = clock_monotonic_us(),
        .memory = field(info, "\nused_memory:"),
        .clients = field(info, "\nconnected_clients:"),
        .blocked = field(info, "\nblocked_clients:"),
        .commands = field(info, "\ntotal_commands_processed:"),
        .connections = field(info, "\ntotal_connections_received:"),
        .hits = field(info, "\nkeyspace_hits:"),
        .misses = field(info, "\nkeyspace_misses:"),
        .work = field(info, "\nloading:")                   ? "loading"
                : field(info, "\nrdb_bgsave_in_progress:")  ? "saving"
                : field(info, "\naof_rewrite_in_progress:") ? "rewriting"
                                                            : "",
    };
    while (info.size > 0) add_int64(&sample.keys, take_number(&info, ":keys="));
    return sample;
}

// A dash if there is no earlier sample, or the server's counts have been reset since.
static const char *rate(Digits *digits, int64_t growth, const Sample *now, const Sample *before) {
    if (!before->taken_us || growth < 0) return "-";
    double per_second = (double)growth * 1e6 / (double)MAX(now->taken_us - before->taken_us, 1);
    return figure_count(digits, (int64_t)MIN(per_second + 0.5, 1e18));
}

static void print_row(const Sample *now, const Sample *before) {
    double hits = (double)(now->hits - before->hits),
           misses = (double)(now->misses - before->misses);
    char hit_rate[16] = "-";
    if (before->taken_us && hits >= 0 && misses >= 0 && hits + misses > 0)
        snprintf(hit_rate, sizeof hit_rate, "%.1f%%", 100 * hits / (hits + misses));
    buffer_printf(console_output(), ROW "%s%s\n", figure_count(&(Digits){}, now->keys),
                  figure_bytes(&(Digits){}, now->memory), figure_count(&(Digits){}, now->clients),
                  figure_count(&(Digits){}, now->blocked),
                  rate(&(Digits){}, now->commands - before->commands, now, before), hit_rate,
                  rate(&(Digits){}, now->connections - before->connections, now, before),
                  *now->work ? "  " : "", now->work);
}

bool run_stat(ServerLink *link) {
    const Options *options = link->options;
    if (!link_open(link)) return false;
    Sample before = {};
    for (int64_t row = 0; row != options->repeats; row++) {
        if (row > 0) console_sleep(options->interval_us ? options->interval_us : 1'000'000);
        Slice reply;
        LINK_SEND(link, SLICE("INFO"));
        if (!link_expect(link, "INFO", &reply)) return false;
        if (row == 0 || (options->printer.is_for_terminal && row % ROWS_PER_HEADING == 0))
            buffer_printf(console_output(), "%s" ROW "%s\n", console_style(STYLE_BOLD), "Keys",
                          "Memory", "Clients", "Blocked", "Commands/s", "Hits", "Connects/s",
                          console_style(STYLE_PLAIN));
        Sample now = read_sample(resp_peek(reply).text);
        print_row(&now, &before);
        before = now;
    }
    return true;
}
