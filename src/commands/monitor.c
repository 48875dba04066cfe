#include "commands/monitor.h"

#include <inttypes.h>

#include "commands/handler.h"
#include "commands/redact.h"

#define COMMAND_GROUP "server"

Monitors *monitors_new() { return mem_zalloc(sizeof(Monitors)); }

void monitors_free(Monitors *monitors) {
    vector_free(&monitors->sessions);
    mem_free(monitors);
}

void monitors_withdraw(Monitors *monitors, Session *session) {
    if (!(session->flags & SESSION_MONITOR)) return;
    session->flags &= ~SESSION_MONITOR;
    size_t at = 0;
    while (monitors->sessions.items[at] != session) at++;
    monitors->sessions.items[at] = monitors->sessions.items[--monitors->sessions.count];
}

static bool is_shown(const Call *call) {
    if (call->flags & CMD_ADMIN || call->executor->engine->obstacles & OBSTACLE_LOADING)
        return false;
    return !(call->flags & CMD_SKIP_MONITOR) || monitor_shows_first(call->command);
}

void monitor_show(const Call *call) {
    if (!is_shown(call)) return;
    Buffer line = {};
    int64_t now_us = clock_unix_us();
    buffer_printf(&line, "+%" PRId64 ".%06" PRId64 " [%u %s]", now_us / 1000000, now_us % 1000000,
                  call->session->db,
                  call->scripted ? "lua" : session_address(call->session, call->executor));
    Slices copy = {};
    const Slice *args = command_redacted(call->command, call->args, call->arg_count, &copy);
    for (size_t i = 0; i < call->arg_count; i++) {
        buffer_append_byte(&line, ' ');
        words_quote_always(args[i], &line);
    }
    buffer_append(&line, SLICE("\r\n"));
    VECTOR_EACH (&call->executor->engine->monitors->sessions, session)
        inbox_post(&(*session)->inbox, buffer_slice(&line), false);
    vector_free(&copy);
    buffer_free(&line);
}

COMMAND(monitor, .arity = 1,
        .flags = CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_EXCLUSIVE,
        .since = "1.0.0", .summary = "Streams every command that the server runs.");

static Replied cmd_monitor(Call *call) {
    Session *session = call->session;
    if (call->nested)
        return reply_error(call, "ERR MONITOR isn't allowed for DENY BLOCKING client");
    if (!(session->flags & SESSION_MONITOR))
        vector_push(&call->executor->engine->monitors->sessions, session);
    session->flags |= SESSION_MONITOR;
    return reply_ok(call);
}
