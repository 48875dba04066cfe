#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/setting.h"

enum { MESSAGE_MAX = 2048, ESCAPE_SIZE = 4 };

SETTING(loglevel, .name = "loglevel", .kind = SETTING_CHOICE, .initial = "notice",
        .choices = CHOICES("debug", "verbose", "notice", "warning", "nothing"),
        .summary = "The least important kind of message that is logged.");

static size_t format_prefix(char *line, size_t room, LogLevel level) {
    int64_t now_ms = clock_unix_ms();
    struct tm local;
    char date[32];
    strftime(date, sizeof date, "%d %b %Y %H:%M:%S", localtime_r(&(time_t){now_ms / 1000}, &local));
    return (size_t)snprintf(line, room, "%d:M %s.%03d %c ", getpid(), date, (int)(now_ms % 1000),
                            ".-*#"[level]);
}

void log_write(LogLevel level, const char *format, ...) {
    if (level < setting_number(&loglevel)) return;
    char message[MESSAGE_MAX], line[128 + ESCAPE_SIZE * MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    size_t size = format_prefix(line, sizeof line, level);
    for (const unsigned char *c = (const unsigned char *)message; *c; c++) {
        if (*c >= ' ' && *c != 0x7f) line[size++] = (char)*c;
        else size += (size_t)snprintf(line + size, ESCAPE_SIZE + 1, "\\x%02x", *c);
    }
    line[size++] = '\n';
    // One write keeps lines of different threads apart. A failure has nowhere to be reported.
    ssize_t written = write(STDOUT_FILENO, line, size);
    (void)written;
}
