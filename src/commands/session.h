// A client as commands see it: its state and its replies, without its socket.
//
// Threads: A session belongs to one executor's thread. That thread changes the first group of
//          fields only inside the gate, so others may read them under the exclusive gate.
#pragma once
#include "commands/executor.h"
#include "commands/mailbox.h"
#include "resp/writer.h"

enum {
    SESSION_IN_MULTI = 1 << 0,
    SESSION_SUBSCRIBED = 1 << 1,
    SESSION_REPLIES_OFF = 1 << 2,
    SESSION_SKIP_REPLY = 1 << 3,
    SESSION_SKIP_NEXT_REPLY = 1 << 4,
    SESSION_NO_TOUCH = 1 << 5,
    SESSION_NO_EVICT = 1 << 6,
    // It replays a journal. No deadline has passed for it, since the journal says what expired
    // when, and it never blocks.
    SESSION_REPLAY = 1 << 7,
    SESSION_MONITOR = 1 << 8,
    SESSION_SCREENED = 1 << 9,     // Its user may lack permissions; see acl.h.
    SESSION_UPSTREAM = 1 << 10,    // What it replays comes from our primary; see relay.h.
    SESSION_REPLICA = 1 << 11,     // It is sent our stream.
    SESSION_REPLY_LOST = 1 << 12,  // See reply_guard.h.
    SESSION_LARGE_INPUT = 1 << 13, // Its present batch is large enough to be weighed.
    SESSION_STAND_IN = 1 << 14,    // A helper thread runs another session's command in it.
};

// Why a session runs no commands at present.
enum {
    HALT_SUSPENDED = 1 << 0, // Its command's reply will come by mail; see Wait.
    HALT_PARKED = 1 << 1,    // Its next command has not run, and is tried after engine_unpark.
    HALT_CLOSING = 1 << 2,   // It ends once its output has been sent.
    HALT_ERRAND = 1 << 3,    // Its next command is with a helper thread; see errand.h.
};

// Commands pause while this much output is unsent, so a client that does not read costs little.
constexpr int SESSION_OUTPUT_PAUSE = 256 << 10;

// What a suspended session is waiting for, as part of a larger struct. It ends in session_resume or
// session_abandon_wait, whichever comes first under the exclusive gate.
typedef struct Wait {
    // Withdraws and frees the wait, and writes the reply that a timeout gets.
    void (*abandon)(struct Wait *wait, Executor *executor, RespWriter out);
} Wait;

// Names of keys that have MARK_WANTED on a parked session's behalf; see store/pins.h.
typedef VECTOR(uint64_t) Wants;

typedef struct Session {
    uint64_t id;
    uint32_t db, flags;
    _Atomic bool resp3; // Publishers read it.
    bool is_logged_in;
    // Others set this too, holding the exclusive gate and the Clients' lock.
    bool is_known_to_tracking;
    struct User *user; // Null for the server's own sessions, which may do anything.
    char *name, *library_name, *library_version; // Null until they are set.
    const struct Command *last_command;
    struct Transaction *transaction;     // Null until the first MULTI or WATCH.
    struct Subscriptions *subscriptions; // Null while there are none.
    struct Tracker *tracker;             // Null while CLIENT TRACKING is off.
    char *address;                       // See session_address.
    int64_t commands;                    // That have run for it, in scripts too.
    Wait *wait;

    // For the owner alone.
    uint32_t halted;
    int64_t timeout_at_ms; // While suspended: on the monotonic clock, or NEVER.
    Buffer output;
    size_t output_sent;
    struct Errand *errand; // For its next request, or null.
    Wants wants;

    Inbox inbox;
} Session;

void session_init(Session *session, Executor *executor);
void session_close(Session *session, Executor *executor); // Outside the gate.

// Ends transactions, watches, subscriptions, tracking and monitoring, under the exclusive gate.
void session_withdraw(Session *session, Executor *executor);

static inline size_t session_unsent(const Session *session) {
    return session->output.size - session->output_sent;
}

static inline bool session_is_ready(const Session *session) {
    return !session->halted && session_unsent(session) < SESSION_OUTPUT_PAUSE;
}

// Names are shown between spaces in CLIENT LIST, so they are printable ASCII without any.
bool session_label_is_valid(Slice text);
void session_label(char **label, Slice text); // An empty text removes it.

// The client's "host:port", or "" if it has none. For its own thread, or under the exclusive gate.
const char *session_address(Session *session, const Executor *executor);

void session_collect_mail(Session *session);

// Lets a parked session run. The caller gives up the Wants that this returns only after the session
// has had that chance, so that no heavy command slips in before it.
Wants session_unpark(Session *session);
void wants_give_up(Wants *wants, Engine *engine);

// For a handler that will reply later. A timeout of 0 is none.
void session_suspend(Session *session, Wait *wait, int64_t timeout_ms);

// These two need the exclusive gate, and may come from any thread. Abandoning gives the session
// `error`, or with null the reply of a timeout; it returns false if there was no wait.
void session_resume(Session *session, Slice reply);
bool session_abandon_wait(Session *session, Executor *executor, const char *error);

// Times out the session's own wait, if it still has one. Outside the gate.
void session_give_up(Session *session, Executor *executor);
