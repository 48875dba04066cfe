// The connection to the server.
//
// Ownership: A reply lasts until more is received.
// Invariant: A function that fails has closed the link and, unless Ctrl-C was the cause, has said
//            why and what to try.
#pragma once
#include "cli/options.h"
#include "net/exchange.h"
#include "resp/reader.h"

typedef struct ServerLink {
    const Options *options;
    Exchange exchange;
    RespProgress progress;
    struct ssl_st *ssl;  // The transport's.
    int64_t deadline_us; // For connecting and logging in, on the monotonic clock; or NEVER.
    bool has_heard;      // Whether any reply has come on this connection.
    bool expects_end;    // Then the end of the connection is not reported.
    // Waiting in the socket saves a system call for each reply. It suits a caller that sends one
    // request at a time, and neither polls nor catches Ctrl-C.
    bool may_block, is_blocking;

    // What each new connection is brought to. The options give the first values.
    char *user, *password;
    int64_t database, protocol;
} ServerLink;

void link_init(ServerLink *link, const Options *options);
void link_free(ServerLink *link);
void link_set_login(ServerLink *link, const Slice *user,
                    const Slice *password);              // Either may be null.
void link_describe(const ServerLink *link, Buffer *out); // The address.

[[nodiscard]] bool link_open(ServerLink *link); // Connects and logs in, unless it is open.
void link_close(ServerLink *link);
static inline bool link_is_open(const ServerLink *link) { return link->exchange.transport.fd >= 0; }

// Whether it is closed, and opening it takes steps for which a server may want a password.
bool link_waits_for_login(const ServerLink *link);

// Queues a request. It goes out when a reply is waited for, or at link_flush.
void link_send(ServerLink *link, const Slice *args, size_t count);
#define LINK_SEND(link, ...)                      \
    link_send(link, (const Slice[]){__VA_ARGS__}, \
              sizeof((const Slice[]){__VA_ARGS__}) / sizeof(Slice))
static inline void link_flush(ServerLink *link) { exchange_send(&link->exchange); }

[[nodiscard]] bool link_receive(ServerLink *link,
                                Slice *reply); // Waits for the next reply or push.

// Waits for the next reply that is no push, and fails if it is an error. `what` names the request.
[[nodiscard]] bool link_expect(ServerLink *link, const char *what, Slice *reply);

// For a caller that polls: step when the socket is ready, then take what has arrived. False from
// link_take is a failure only if the link is then closed.
struct pollfd link_watch(const ServerLink *link);
bool link_step(ServerLink *link);
bool link_take(ServerLink *link, Slice *reply);

// Says what to try after an error reply, if it is about logging in.
void link_advise(Slice error);
