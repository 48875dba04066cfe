#include "commands/reply_guard.h"

#include "commands/memory_limit.h"
#include "commands/reply.h"

static thread_local Session *watched;

// A command starts only while less than this is in the output, unless messages have just arrived.
static size_t kept_size(const Session *session) {
    return session->output_sent + SESSION_OUTPUT_PAUSE;
}

// Growing may take a copy of what is there, and then as much again.
static bool before_growth(Buffer *buffer, size_t extra) {
    Session *session = watched;
    if (!session || buffer != &session->output || session->flags & SESSION_SUBSCRIBED) return true;
    if (!(session->flags & SESSION_REPLY_LOST) &&
        memory_has_room(buffer->size + MAX(buffer->size, extra)))
        return true;
    session->flags |= SESSION_REPLY_LOST;
    buffer->size = MIN(buffer->size, kept_size(session));
    return false;
}

void reply_guard_install() { buffer_before_large_growth = before_growth; }

Session *reply_guard_watch(Session *session) {
    Session *before = watched;
    watched = session;
    return before;
}

NOINLINE void reply_guard_report(Call *call, size_t reply_start) {
    Session *session = call->session;
    session->flags &= ~SESSION_REPLY_LOST;
    if (reply_start >= kept_size(session)) { // Earlier output is damaged too.
        session->output.size = session->output_sent;
        session->halted |= HALT_CLOSING;
        return;
    }
    Buffer earlier = {};
    buffer_append(&earlier, (Slice){session->output.data, reply_start});
    buffer_free(&session->output);
    session->output = earlier;
    reply_error(call, "OOM the command has run, but its reply does not fit in 'maxmemory'.");
}
