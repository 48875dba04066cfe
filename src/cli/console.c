#include "cli/console.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/log.h"
#include "cli/text.h"

static Buffer output;
static bool has_status, catches_interrupts;
static volatile sig_atomic_t is_interrupted;

static bool write_all(int fd, Slice bytes) {
    while (bytes.size > 0) {
        ssize_t size = write(fd, bytes.data, bytes.size);
        if (size >= 0) bytes = slice_from(bytes, (size_t)size);
        else if (errno == EAGAIN) poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR) return false;
    }
    return true;
}

Buffer *console_output() { return &output; }

void console_flush() {
    if (output.size == 0) return;
    console_erase_status();
    if (!write_all(STDOUT_FILENO, buffer_slice(&output))) {
        perror("Cannot write the output");
        exit(EXIT_FAILURE);
    }
    buffer_clear(&output);
}

void console_note(const char *format, ...) {
    Buffer text = {}, line = {};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text_show(buffer_slice(&text), &line);
    buffer_append_byte(&line, '\n');
    console_flush();
    console_erase_status();
    write_all(STDERR_FILENO, buffer_slice(&line));
    buffer_free(&text);
    buffer_free(&line);
}

void console_show_status(Slice line) {
    fprintf(stderr, "\r%.*s" ERASE_TO_LINE_END, SLICE_PRINT(line));
    has_status = true;
}

void console_erase_status() {
    if (has_status) fputs("\r" ERASE_TO_LINE_END, stderr);
    has_status = false;
}

size_t console_columns(int fd) {
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

bool console_is_capable(int fd) {
    const char *kind = getenv("TERM");
    return isatty(fd) && kind && strcmp(kind, "dumb") != 0;
}

const char *console_style(const char *style) {
    const char *refusal = getenv("NO_COLOR");
    return console_is_capable(STDOUT_FILENO) && !(refusal && *refusal) ? style : "";
}

static void note_interrupt(int) { is_interrupted = true; }

void console_catch_interrupts() {
    catches_interrupts = true;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, nullptr);
}

bool console_is_interrupted() { return is_interrupted; }
void console_clear_interrupt() { is_interrupted = false; }

// A stop or a resize starts the time again.
static bool wait_masked(struct pollfd *watched, size_t count, int64_t timeout_us,
                        const sigset_t *mask) {
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    while (!is_interrupted) {
        int ready = ppoll(watched, count, timeout_us < 0 ? nullptr : &timeout, mask);
        if (ready >= 0 || errno != EINTR) return ready > 0;
    }
    return false;
}

// Ctrl-C is held back between the look at the flag and the wait, where it would go unnoticed.
bool console_wait(struct pollfd *watched, size_t count, int64_t timeout_us) {
    if (!catches_interrupts) return wait_masked(watched, count, timeout_us, nullptr);
    sigset_t held, usual;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigprocmask(SIG_BLOCK, &held, &usual);
    bool is_ready = wait_masked(watched, count, timeout_us, &usual);
    sigprocmask(SIG_SETMASK, &usual, nullptr);
    return is_ready && !is_interrupted;
}

bool console_sleep(int64_t duration_us) {
    console_flush();
    if (duration_us > 0) console_wait(nullptr, 0, duration_us);
    return !is_interrupted;
}

// The code that is shared with the server calls these two. The client has no log and, since it
// starts faster so, no allocator but the C library's.

void log_write(LogLevel, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    console_erase_status();
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

bool heap_should_move(const void *) { return false; }
