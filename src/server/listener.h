// The sockets that clients connect to.
//
// Threads: `open` changes under both the exclusive gate and `lock`, so either allows reading it.
#pragma once

#include "base/buffer.h"
#include "base/lock.h"
#include "base/vector.h"

typedef struct Listener {
    int fd;
    bool is_unix, is_tls;
} Listener;

typedef struct Listeners {
    Lock lock;
    VECTOR(Listener) open; // A Unix socket comes first.
    Buffer tcp_settings;   // Those that the others were opened for.
    // When descriptors run out, this one is given up to accept a client and tell it so.
    int spare_fd;
} Listeners;

bool listeners_open(Listeners *listeners); // As the settings say. Logs why if it cannot.
void listeners_close(Listeners *listeners);

// The `apply` of the settings that say where to listen on TCP. Clients stay connected.
struct Server;
bool listeners_apply(struct Server *server, Buffer *error);

// A new client's socket, which does not block, and a copy of the listener at `index`. Gives -1 if
// nobody is waiting, or if there is no longer such a listener. From any thread.
int listener_accept(Listeners *listeners, size_t index, Listener *listener);

// Closes an accepted socket, telling the client that there are too many.
void listener_turn_away(int fd);

int listener_tcp_port();
const char *listener_unix_path(); // Empty if there is no such socket.
