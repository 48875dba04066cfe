// The server's log: a line per message, in Redis's layout, in `logfile` or on standard output.
// Control bytes are escaped, so a message may quote what a user sent.
//
// Threads: Any. Syslog aside, logging allocates nothing, so it works when memory has run out.
#pragma once

#include "base/macros.h"

typedef enum { LOG_DEBUG, LOG_VERBOSE, LOG_NOTICE, LOG_WARNING } LogLevel;

// Once the settings have been read. Returns false, having said why, if `logfile` is of no use.
bool log_start();

void log_write(LogLevel level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_verbose(...) log_write(LOG_VERBOSE, __VA_ARGS__)
#define log_notice(...) log_write(LOG_NOTICE, __VA_ARGS__)
#define log_warning(...) log_write(LOG_WARNING, __VA_ARGS__)
