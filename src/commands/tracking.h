// Client-side caching: tells clients when keys that they may have cached change.
//
// A reader is registered with the name's partition while its command still holds that lock, and a
// writer posts the invalidation before it releases it, so no change falls between the two. As in
// Redis, a name stands for that key in every database.
//
// Sessions are known by id, and looked up when there is something to tell them. One that stops
// tracking therefore leaves nothing that has to be found and removed at once.
//
// Threads: Tracking starts and stops under the exclusive gate.
#pragma once
#include "base/words.h"
#include "commands/call.h"

enum {
    TRACK_BROADCAST = 1 << 0, // Hears of all keys with its prefixes, whatever it has read.
    TRACK_OPT_IN = 1 << 1,
    TRACK_OPT_OUT = 1 << 2,
    TRACK_NO_LOOP = 1 << 3, // Does not hear of its own writes.
};

// A session's tracking.
typedef struct Tracker {
    unsigned modes;
    uint64_t redirect_id; // The session that gets its invalidations, or 0 for itself.
    Slices prefixes;      // Owned. None starts with another.
    struct User *user;    // Who turned it on.
    bool next_is_opted;   // CLIENT CACHING has made an exception of the next command.
    _Atomic bool redirect_is_broken;
    bool is_held; // See tracking_hold.
    Buffer held;
} Tracker;

typedef struct Tracking Tracking;

Tracking *tracking_new();
void tracking_free(Tracking *tracking); // Every session is closed.

// Starts tracking, or changes its modes. `redirect` may be null, or any session that cannot close
// meanwhile. The prefixes are added to those that the session has, and overlap none of them.
void tracking_start(Engine *engine, Session *session, unsigned modes, Session *redirect,
                    const Slices *prefixes);
void tracking_stop(Engine *engine, Session *session);   // Does nothing if it is not tracking.
void tracking_forget(Engine *engine, Session *session); // It has stopped, and is closing.

// For a tracking session's call that has just run, with its keys locked.
void tracking_note_call(const Call *call);

// For any session's call that the observer has not seen as a tracking one.
void tracking_end_call(const Call *call);

// For a key that has changed, and whose partition has interests. `author` may be null.
void tracking_signal(Executor *executor, const Key *key, const Session *author);

// Sends what the executor's signals have gathered for BCAST sessions, as one message for each
// prefix. Before it releases its locks.
void tracking_broadcast(Executor *executor);

// Tells every tracking session to drop all that it has cached. Under the exclusive gate.
void tracking_flush(Engine *engine);

// Between these two, the session's invalidations wait, so that those which its blocked command
// causes follow that command's reply. Under one hold of the exclusive gate.
void tracking_hold(Session *session);
void tracking_release(Session *session);

// How many keys are tracked, or 0 for any number. Under the exclusive gate.
void tracking_set_limit(Engine *engine, int64_t max_keys);

// As CLIENT GETREDIR gives it.
static inline int64_t tracking_redirect_of(const Session *session) {
    return session->tracker ? (int64_t)session->tracker->redirect_id : -1;
}
