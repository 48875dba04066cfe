#include "server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"
#include "base/setting.h"
#include "base/words.h"
#include "server/server.h"
#include "server/tls.h"
#include "server/worker.h"

static bool parse_permissions(Slice text, SettingValue *value, Buffer *error) {
    char *digits = mem_copy_text(text), *end;
    long mode = strtol(digits, &end, 8);
    bool valid = text.size > 0 && end == digits + text.size && mode >= 0 && mode <= 0777;
    mem_free(digits);
    if (!valid) {
        buffer_printf(error, "argument must be an octal number from 0 to 777");
        return false;
    }
    counter_set(&value->number, mode);
    setting_store_text(value, text);
    return true;
}

// The error starts with Redis's words.
static bool apply_port(Server *server, Buffer *error) {
    Buffer reason = {};
    bool listens = listeners_apply(server, &reason);
    if (!listens) buffer_printf(error, "Unable to listen on this port. %s", buffer_text(&reason));
    buffer_free(&reason);
    return listens;
}

SETTING(port, .name = "port", .kind = SETTING_INTEGER, .initial = "6379", .min = 0, .max = 65535,
        .apply = apply_port, .summary = "The TCP port to listen on; 0 for none.");
SETTING(addresses, .name = "bind", .kind = SETTING_WORDS, .initial = "127.0.0.1 -::1",
        .apply = listeners_apply,
        .summary = "The addresses to listen on. `*` and `::*` are all of IPv4 and IPv6; "
                   "one that starts with `-` is skipped if the machine lacks it.");
SETTING(unix_path, .name = "unixsocket", .kind = SETTING_TEXT, .initial = "",
        .flags = SETTING_FIXED, .summary = "The path of a Unix socket to listen on.");
SETTING(unix_permissions, .name = "unixsocketperm", .kind = SETTING_TEXT, .initial = "0",
        .flags = SETTING_FIXED, .parse = parse_permissions,
        .summary = "That socket's permissions, in octal; 0 leaves them to the umask.");
SETTING(backlog, .name = "tcp-backlog", .kind = SETTING_INTEGER, .initial = "4096", .min = 0,
        .max = INT32_MAX, .flags = SETTING_FIXED,
        .summary = "How many connections may wait to be accepted.");
SETTING(
    keepalive_seconds, .name = "tcp-keepalive", .kind = SETTING_INTEGER, .initial = "300", .min = 0,
    .max = INT32_MAX,
    .summary = "Seconds of silence after which TCP checks that a client is there; 0 for never.");

int listener_tcp_port() { return (int)setting_number(&port); }

const char *listener_unix_path() { return setting_text(&unix_path); }

static void set_option(int fd, int level, int option, int value) {
    setsockopt(fd, level, option, &value, sizeof value);
}

// Returns 0 or an errno.
static int listen_at(Listeners *listeners, const struct sockaddr *address, socklen_t size,
                     bool is_tls) {
    int family = address->sa_family;
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return errno;
    if (family == AF_INET6) set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    if (family != AF_UNIX) {
        set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1); // Accepted sockets inherit it.
    }
    mode_t mode = family == AF_UNIX ? (mode_t)setting_number(&unix_permissions) : 0;
    if (bind(fd, address, size) || (mode && chmod(listener_unix_path(), mode)) ||
        listen(fd, (int)setting_number(&backlog))) {
        int error = errno;
        close(fd);
        return error;
    }
    vector_push(&listeners->open,
                (Listener){.fd = fd, .is_unix = family == AF_UNIX, .is_tls = is_tls});
    return 0;
}

static bool listen_tcp(Listeners *listeners, Slice word, bool is_tls, Buffer *reason) {
    bool optional = slice_starts_with(word, SLICE("-"));
    char host[NI_MAXHOST], service[8];
    snprintf(host, sizeof host, "%.*s", SLICE_PRINT(slice_from(word, optional)));
    snprintf(service, sizeof service, "%d", is_tls ? tls_port() : listener_tcp_port());
    bool any = strcmp(host, "*") == 0 || strcmp(host, "::*") == 0;
    struct addrinfo *found, hints = {.ai_flags = AI_PASSIVE,
                                     .ai_family = strchr(host, ':') ? AF_INET6 : AF_INET,
                                     .ai_socktype = SOCK_STREAM};
    int lookup_error = getaddrinfo(any ? nullptr : host, service, &hints, &found), error = 0;
    if (!lookup_error) {
        error = listen_at(listeners, found->ai_addr, found->ai_addrlen, is_tls);
        freeaddrinfo(found);
    }
    if (!lookup_error && !error) {
        log_notice("Listening on %s:%s%s", host, service, is_tls ? " with TLS" : "");
        return true;
    }
    if (optional && error != EADDRINUSE) return true;
    buffer_printf(reason, "Cannot listen on %s:%s: %s", host, service,
                  lookup_error ? gai_strerror(lookup_error) : strerror(error));
    return false;
}

// A socket file that nobody answers at is what a killed server leaves behind.
static void remove_if_stale(const struct sockaddr_un *address) {
    struct stat status;
    if (lstat(address->sun_path, &status) || !S_ISSOCK(status.st_mode)) return;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0) return;
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) && errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(probe);
}

static bool listen_unix(Listeners *listeners, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int error = ENAMETOOLONG;
    if (strlen(path) < sizeof address.sun_path) {
        memcpy(address.sun_path, path, strlen(path) + 1);
        remove_if_stale(&address);
        error = listen_at(listeners, (struct sockaddr *)&address, sizeof address, false);
    }
    if (error) log_warning("Cannot listen on %s: %s", path, strerror(error));
    else log_notice("Listening on %s", path);
    return !error;
}

static int open_spare() { return open("/dev/null", O_RDONLY | O_CLOEXEC); }

static void describe_tcp_settings(Buffer *out) {
    buffer_printf(out, "%d %d %s", listener_tcp_port(), tls_port(), setting_text(&addresses));
}

static bool open_tcp(Listeners *listeners, Buffer *error) {
    Slices words = {};
    Buffer unquoted = {};
    bool ok = true;
    words_split(slice_of(setting_text(&addresses)), &words, &unquoted);
    VECTOR_EACH (&words, word) {
        if (listener_tcp_port()) ok = ok && listen_tcp(listeners, *word, false, error);
        if (tls_port()) ok = ok && listen_tcp(listeners, *word, true, error);
    }
    vector_free(&words);
    buffer_free(&unquoted);

    if (ok && listeners->open.count == 0) {
        buffer_printf(error, "There is nothing to listen on: set port and bind, or unixsocket");
        ok = false;
    }
    listeners->tcp_settings.size = 0;
    if (ok) describe_tcp_settings(&listeners->tcp_settings);
    return ok;
}

bool listeners_open(Listeners *listeners) {
    *listeners = (Listeners){.spare_fd = open_spare()};
    Buffer error = {};
    bool ok = (!*listener_unix_path() || listen_unix(listeners, listener_unix_path())) &&
              open_tcp(listeners, &error);
    if (error.size > 0) log_warning("%s", buffer_text(&error));
    buffer_free(&error);
    if (!ok) listeners_close(listeners);
    return ok;
}

// The old sockets go first, since the new ones may overlap them. After a failure, CONFIG SET puts
// the old settings back and calls this again.
bool listeners_apply(Server *server, Buffer *error) {
    Listeners *listeners = &server->listeners;
    Buffer wanted = {};
    describe_tcp_settings(&wanted);
    bool is_current = slice_equal(buffer_slice(&wanted), buffer_slice(&listeners->tcp_settings));
    buffer_free(&wanted);
    if (is_current) return true;

    lock_acquire(&listeners->lock);
    while (listeners->open.count > 0 && !listeners->open.items[listeners->open.count - 1].is_unix)
        close(listeners->open.items[--listeners->open.count].fd);
    size_t first_new = listeners->open.count;
    bool ok = open_tcp(listeners, error);
    lock_release(&listeners->lock);
    if (ok)
        VECTOR_EACH (&server->workers, worker) worker_watch_listeners(*worker, first_new);
    return ok;
}

void listeners_close(Listeners *listeners) {
    VECTOR_EACH (&listeners->open, listener) {
        close(listener->fd);
        if (listener->is_unix) unlink(listener_unix_path());
    }
    vector_free(&listeners->open);
    buffer_free(&listeners->tcp_settings);
    close(listeners->spare_fd);
}

void listener_turn_away(int fd) {
    static const char message[] = "-ERR max number of clients reached\r\n";
    send(fd, message, sizeof message - 1, MSG_DONTWAIT);
    close(fd);
}

// Otherwise the client would wait for ever, and the listener would stay readable.
static void turn_away_with_spare(Listeners *listeners, const Listener *listener) {
    close(listeners->spare_fd);
    int fd = accept4(listener->fd, nullptr, nullptr, SOCK_CLOEXEC);
    if (fd >= 0) listener_turn_away(fd);
    listeners->spare_fd = open_spare();
}

static void keep_alive(int fd, int64_t seconds) {
    constexpr int PROBES = 3;
    constexpr int KERNEL_SECONDS_MAX = 32767;
    int idle = (int)MIN(seconds, KERNEL_SECONDS_MAX);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, idle);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, MAX(idle / PROBES, 1));
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, PROBES);
}

int listener_accept(Listeners *listeners, size_t index, Listener *listener) {
    int fd = -1;
    lock_acquire(&listeners->lock);
    if (index < listeners->open.count) {
        *listener = listeners->open.items[index];
        // Another thread's file may have taken its place for a while.
        if (UNLIKELY(listeners->spare_fd < 0)) listeners->spare_fd = open_spare();
        fd = accept4(listener->fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE))
            turn_away_with_spare(listeners, listener);
    }
    lock_release(&listeners->lock);
    int64_t seconds = setting_number(&keepalive_seconds);
    if (fd >= 0 && !listener->is_unix && seconds > 0) keep_alive(fd, seconds);
    return fd;
}
