#include "server/service.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"
#include "base/setting.h"

typedef enum { SUPERVISOR_NONE, SUPERVISOR_SYSTEMD, SUPERVISOR_AUTO } Supervisor;

SETTING(daemonizes, .name = "daemonize", .kind = SETTING_BOOL, .initial = "no",
        .flags = SETTING_FIXED,
        .summary = "Whether the server moves to the background, unless systemd supervises it.");
SETTING(pid_path, .name = "pidfile", .kind = SETTING_TEXT, .initial = "", .flags = SETTING_FIXED,
        .summary = "The file that holds the process's id while it runs. With `daemonize`, empty "
                   "means /var/run/redis.pid.");
SETTING(supervisor, .name = "supervised", .kind = SETTING_CHOICE, .initial = "no",
        .choices = CHOICES("no", "systemd", "auto"), .flags = SETTING_FIXED,
        .summary = "Whether systemd, if it started the server, is told when that is ready.");

static int parent_line = -1;         // A socket, at which the daemon's parent waits for a byte.
static const char *_Atomic pid_file; // Once it has been written.

static const char *systemd_address() {
    return setting_number(&supervisor) == SUPERVISOR_NONE ? nullptr : getenv("NOTIFY_SOCKET");
}

// The protocol of sd_notify(3): one datagram. An address that starts with @ is an abstract one.
static void tell_systemd(const char *state) {
    const char *path = systemd_address();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || strlen(path) >= sizeof address.sun_path) return;
    memcpy(address.sun_path, path, strlen(path) + 1);
    if (path[0] == '@') address.sun_path[0] = '\0';
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, state, strlen(state), 0, (struct sockaddr *)&address, size) < 0)
        log_warning("Cannot notify systemd: %s", strerror(errno));
    if (fd >= 0) close(fd);
}

bool service_begin() {
    if (!setting_is_on(&daemonizes) || systemd_address()) return true;
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
    if (child < 0) {
        log_warning("Cannot daemonize: %s", strerror(errno));
        return false;
    }
    if (child > 0) {
        close(ends[1]);
        _exit(read(ends[0], &(char){}, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    close(ends[0]);
    parent_line = ends[1];
    setsid();
    return true;
}

// Failing is no reason to stop: stock configurations name a folder that only root may write to.
static void write_pid_file(const char *path) {
    FILE *file = fopen(path, "we");
    if (file) fprintf(file, "%d\n", getpid());
    if (file && fclose(file) == 0) pid_file = path;
    else log_warning("Cannot write the pidfile %s: %s", path, strerror(errno));
}

// The terminal is kept until now, so that whoever starts the server sees why it cannot start.
static void release_parent() {
    int nowhere = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && nowhere >= 0; fd++) dup2(nowhere, fd);
    if (nowhere > STDERR_FILENO) close(nowhere);
    send(parent_line, "", 1, MSG_NOSIGNAL);
    close(parent_line);
}

void service_ready() {
    bool is_daemon = parent_line >= 0;
    if (*setting_text(&pid_path)) write_pid_file(setting_text(&pid_path));
    else if (is_daemon) write_pid_file("/var/run/redis.pid");
    if (is_daemon) release_parent();
    tell_systemd("READY=1");
}

void service_end() {
    if (pid_file) unlink(pid_file);
    tell_systemd("STOPPING=1");
}
