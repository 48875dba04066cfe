// The process's output and its Ctrl-C. Results go to standard output and all else to standard
// error, in the order in which they were written.
#pragma once
#include <poll.h>
#include <stdint.h>

#include "base/buffer.h"

#define STYLE_BOLD "\033[1m"
#define STYLE_FAINT "\033[90m"
#define STYLE_PLAIN "\033[0m"
#define ERASE_TO_LINE_END "\033[K"

Buffer *console_output();
void console_flush(); // Ends the process if the output cannot be written.

// A line on standard error. Control bytes are escaped, so it may quote what a server sent.
void console_note(const char *format, ...) PRINTF_LIKE(1, 2);

// A line at the foot of a terminal's standard error. Any output erases it.
void console_show_status(Slice line);
void console_erase_status();

size_t console_columns(int fd);
bool console_is_capable(int fd); // Whether it is a terminal that knows escape sequences.
const char *console_style(const char *style); // Or "", where standard output should have none.

// From now on Ctrl-C does not end the process. It ends every wait until it is cleared.
void console_catch_interrupts();
bool console_is_interrupted();
void console_clear_interrupt();

// As poll, for ever if `timeout_us` is negative. False if the time ran out or Ctrl-C was pressed.
bool console_wait(struct pollfd *watched, size_t count, int64_t timeout_us);
bool console_sleep(int64_t duration_us); // Flushes first. False if Ctrl-C was pressed.
