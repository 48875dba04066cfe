// The session that applies a primary's stream. It hears of each round while that round's locks are
// held, so that its offset and the data move as one.
#pragma once
#include "commands/session.h"

typedef struct Relay {
    Session session;                     // With SESSION_UPSTREAM.
    void (*begin_round)(struct Relay *); // It may halt the session, and then nothing runs.
    void (*end_round)(struct Relay *, size_t done); // So many of the batch's requests have run.
} Relay;

static inline void relay_begin_round(Session *session) {
    Relay *relay = CONTAINER_OF(session, Relay, session);
    if (UNLIKELY(session->flags & SESSION_UPSTREAM)) relay->begin_round(relay);
}

static inline void relay_end_round(Session *session, size_t done) {
    Relay *relay = CONTAINER_OF(session, Relay, session);
    if (UNLIKELY(session->flags & SESSION_UPSTREAM)) relay->end_round(relay, done);
}
