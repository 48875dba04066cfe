// A progress bar on standard error. It shows only on a terminal, and once the work has taken long
// enough for someone to wonder. Output erases it, as does console_erase_status.
#pragma once
#include <stdint.h>

typedef struct Progress {
    const char *unit; // What is counted, such as "keys".
    int64_t started_ms, due_ms;
} Progress;

Progress progress_start(const char *unit);

// `share` is how much of the work is done, from 0 to 1, or negative if that is unknown.
void progress_update(Progress *progress, int64_t count, double share);
