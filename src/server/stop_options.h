#pragma once

// SHUTDOWN's options.
typedef struct StopOptions {
    bool saves, skips_save; // With neither, the `save` setting decides.
    bool is_forced;
} StopOptions;

StopOptions stop_options_for_signal(int signal_number); // As the settings say. From any thread.
