#pragma once
#include <stdbool.h>

// SHUTDOWN's options. A signal has none of them.
typedef struct StopOptions {
    bool saves, skips_save; // With neither, the `save` setting decides.
    bool is_forced;
} StopOptions;
