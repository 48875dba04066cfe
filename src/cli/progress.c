#include "cli/progress.h"

#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/figures.h"

constexpr int64_t DELAY_MS = 300;
constexpr int64_t REFRESH_MS = 100;
constexpr size_t BAR_COLUMNS_MAX = 30;

Progress progress_start(const char *unit) {
    int64_t now_ms = clock_monotonic_ms();
    return (Progress){unit, now_ms, console_is_capable(STDERR_FILENO) ? now_ms + DELAY_MS : NEVER};
}

void progress_update(Progress *progress, int64_t count, double share) {
    int64_t now_ms = clock_monotonic_ms();
    if (now_ms < progress->due_ms) return;
    progress->due_ms = now_ms + REFRESH_MS;
    share = MIN(share, 1);

    Buffer figures = {}, line = {};
    if (share >= 0) buffer_printf(&figures, " %3d%%  ", (int)(100 * share));
    buffer_printf(&figures, "%s %s, %s/s", figure_count(&(Digits){}, count), progress->unit,
                  figure_count(&(Digits){}, count * 1000 / (now_ms - progress->started_ms)));
    size_t columns = console_columns(STDERR_FILENO) - 1; // A full line would wrap.
    Slice shown = slice_prefix(buffer_slice(&figures), columns);
    size_t width = share < 0 ? 0 : MIN(columns - shown.size, BAR_COLUMNS_MAX);
    for (size_t i = 0; i < width; i++)
        buffer_append(&line, i < (size_t)(share * (double)width) ? SLICE("█") : SLICE("░"));
    buffer_append(&line, shown);
    console_show_status(buffer_slice(&line));
    buffer_free(&figures);
    buffer_free(&line);
}
