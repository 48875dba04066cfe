// One connection to a server on this machine. It sends bytes and counts replies.
//
// Errors: a lost connection ends the program with a message.
#pragma once
#include <openssl/types.h>
#include <stddef.h>
#include <stdint.h>

#include "scanner.h"

constexpr int CONNECTION_PATIENCE_MS = 30000;
constexpr int CONNECTION_LINE_MAX = 1024;

// There is no host: load goes to loopback only.
typedef struct {
    const char *socket_path; // Or null, for `port` on 127.0.0.1.
    uint16_t port;
    SSL_CTX *tls; // Or null.
} Address;

typedef struct {
    int fd;
    SSL *tls;
    Scanner scanner;
    uint64_t bytes_received;
    size_t partial_size;
    char partial[CONNECTION_LINE_MAX]; // A line that the last read cut short.
} Connection;

void connection_open(Connection *connection, Address address);
void connection_close(Connection *connection);
void connection_reopen(Connection *connection, Address address); // Keeps the counts.

// Neither of these blocks.
size_t connection_send(Connection *connection, const char *bytes, size_t size); // Bytes taken.
uint64_t connection_receive(Connection *connection); // Replies completed.

// Both send one short command. The second waits for its reply.
void connection_post(Connection *connection, char *command);
void connection_call(Connection *connection, char *command);
