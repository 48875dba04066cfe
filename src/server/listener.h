// The sockets that clients connect to.
#pragma once

#include "base/lock.h"
#include "base/vector.h"

typedef struct Listener {
    int fd;
    bool is_unix, is_tls;
} Listener;

typedef struct Listeners {
    VECTOR(Listener) open;
    // When descriptors run out, this one is given up to accept a client and tell it so.
    int spare_fd;
    Lock spare_lock;
} Listeners;

bool listeners_open(Listeners *listeners); // As the settings say. Logs why if it cannot.
void listeners_close(Listeners *listeners);

// A new client's socket, which does not block, or -1 if nobody is waiting. From any thread.
int listener_accept(Listeners *listeners, const Listener *listener);

// Closes an accepted socket, telling the client that there are too many.
void listener_turn_away(int fd);

int listener_tcp_port();
const char *listener_unix_path(); // Empty if there is no such socket.
