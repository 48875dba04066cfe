#include "net/dial.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/number.h"

static int give_up(int fd, int error, const char **reason) {
    if (fd >= 0) close(fd);
    *reason = strerror(error);
    errno = error;
    return -1;
}

static int try_address(const struct addrinfo *address, DialWait *wait, void *context,
                       const char **reason) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return give_up(fd, errno, reason);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    int error = connect(fd, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
        if (!wait(fd, context)) return give_up(fd, ETIMEDOUT, reason);
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    }
    return error ? give_up(fd, error, reason) : fd;
}

int dial_tcp(const char *host, int port, DialWait *wait, void *context, const char **reason) {
    char service[NI_MAXSERV] = "";
    format_int64(service, port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV},
                    *found = nullptr;
    int fd = -1, error = getaddrinfo(host, service, &hints, &found);
    if (error) {
        *reason = gai_strerror(error);
        errno = ENXIO;
        return -1;
    }
    for (const struct addrinfo *at = found; at && fd < 0; at = at->ai_next)
        fd = try_address(at, wait, context, reason);
    freeaddrinfo(found);
    return fd;
}

// It blocks while connecting, since a full backlog cannot be polled for.
int dial_unix(const char *path, const char **reason) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) return give_up(-1, ENAMETOOLONG, reason);
    memcpy(address.sun_path, path, strlen(path) + 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_connected = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                        fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
    return is_connected ? fd : give_up(fd, errno, reason);
}
