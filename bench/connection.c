#include "connection.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "check.h"
#include "template.h"

constexpr int READ_SIZE = 256 << 10;

static int connect_unix(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) errx(EXIT_FAILURE, "%s: path too long", path);
    memcpy(address.sun_path, path, strlen(path) + 1);
    int fd = check_call(socket(AF_UNIX, SOCK_STREAM, 0), "socket");
    check_call(connect(fd, (struct sockaddr *)&address, sizeof address), path);
    return fd;
}

static int connect_loopback(uint16_t port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = check_call(socket(AF_INET, SOCK_STREAM, 0), "socket");
    check_call(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "TCP_NODELAY");
    check_call(connect(fd, (struct sockaddr *)&address, sizeof address), "connect");
    return fd;
}

static void dial(Connection *connection, Address address) {
    connection->fd =
        address.socket_path ? connect_unix(address.socket_path) : connect_loopback(address.port);
    if (!address.tls) return;
    connection->tls = check_memory(SSL_new(address.tls));
    if (SSL_set_fd(connection->tls, connection->fd) != 1 || SSL_connect(connection->tls) != 1)
        errx(EXIT_FAILURE, "the TLS handshake failed");
    check_call(fcntl(connection->fd, F_SETFL, O_NONBLOCK), "fcntl");
}

void connection_open(Connection *connection, Address address) {
    *connection = (Connection){};
    dial(connection, address);
}

void connection_close(Connection *connection) {
    SSL_free(connection->tls);
    close(connection->fd);
}

void connection_reopen(Connection *connection, Address address) {
    connection_close(connection);
    dial(connection, address);
}

// Makes the result of SSL_read or SSL_write look like that of recv or send.
static ssize_t as_system_call(SSL *tls, int result) {
    if (result > 0) return result;
    int error = SSL_get_error(tls, result);
    errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : EPROTO;
    return -1;
}

size_t connection_send(Connection *connection, const char *bytes, size_t size) {
    SSL *tls = connection->tls;
    ssize_t sent = tls ? as_system_call(tls, SSL_write(tls, bytes, (int)size))
                       : send(connection->fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) err(EXIT_FAILURE, "send");
    return sent < 0 ? 0 : (size_t)sent;
}

uint64_t connection_receive(Connection *connection) {
    // One buffer serves all connections, and so stays in the cache.
    static char buffer[CONNECTION_LINE_MAX + READ_SIZE + 1];
    char *room = buffer + connection->partial_size;
    SSL *tls = connection->tls;
    ssize_t got = tls ? as_system_call(tls, SSL_read(tls, room, READ_SIZE))
                      : recv(connection->fd, room, READ_SIZE, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) return 0;
    if (got < 0) err(EXIT_FAILURE, "recv");
    if (got == 0) errx(EXIT_FAILURE, "the server closed the connection");
    connection->bytes_received += (size_t)got;

    uint64_t before = connection->scanner.replies;
    size_t size = connection->partial_size + (size_t)got;
    memcpy(buffer, connection->partial, connection->partial_size);
    size_t taken = scanner_feed(&connection->scanner, buffer, size);
    connection->partial_size = size - taken;
    if (connection->partial_size > CONNECTION_LINE_MAX) errx(EXIT_FAILURE, "reply line too long");
    memcpy(connection->partial, buffer + taken, connection->partial_size);
    return connection->scanner.replies - before;
}

void connection_post(Connection *connection, char *command) {
    Template *template = template_new(&command, 1);
    char *request = template_copies(template, 1);
    if (connection_send(connection, request, template_size(template)) < template_size(template))
        errx(EXIT_FAILURE, "could not send %s", command);
    free(request);
    template_free(template);
}

void connection_call(Connection *connection, char *command) {
    connection_post(connection, command);
    struct pollfd readable = {.fd = connection->fd, .events = POLLIN};
    while (connection_receive(connection) == 0)
        if (check_call(poll(&readable, 1, CONNECTION_PATIENCE_MS), "poll") == 0)
            errx(EXIT_FAILURE, "no reply to %s", command);
}
