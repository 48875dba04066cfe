#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/setting.h"
#include "base/system_log.h"

constexpr size_t MESSAGE_MAX = 2048;
constexpr size_t ESCAPE_SIZE = 4;

SETTING(loglevel, .name = "loglevel", .kind = SETTING_CHOICE, .initial = "notice",
        .choices = CHOICES("debug", "verbose", "notice", "warning", "nothing"),
        .summary = "The least important kind of message that is logged.");

SETTING(log_path, .name = "logfile", .kind = SETTING_TEXT, .initial = "", .flags = SETTING_FIXED,
        .summary = "The file that messages are appended to; empty for standard output.");

// The file is opened for each line, so that it can be rotated without telling the server.
static int open_file() {
    return open(setting_text(&log_path), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
}

bool log_start() {
    system_log_start();
    if (!*setting_text(&log_path)) return true;
    int fd = open_file();
    if (fd >= 0) close(fd);
    else log_warning("Cannot open the logfile %s: %s", setting_text(&log_path), strerror(errno));
    return fd >= 0;
}

// One write keeps lines of different threads apart. A failure has nowhere to be reported.
static void write_line(const char *line, size_t size) {
    int fd = *setting_text(&log_path) ? open_file() : -1;
    (void)!write(fd >= 0 ? fd : STDOUT_FILENO, line, size);
    if (fd >= 0) close(fd);
}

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

    size_t prefix_size = format_prefix(line, sizeof line, level), size = prefix_size;
    for (const unsigned char *c = (const unsigned char *)message; *c; c++) {
        if (*c >= ' ' && *c != 0x7f) line[size++] = (char)*c;
        else size += (size_t)snprintf(line + size, ESCAPE_SIZE + 1, "\\x%02x", *c);
    }
    system_log_write(level, (Slice){line + prefix_size, size - prefix_size});
    line[size++] = '\n';
    write_line(line, size);
}
