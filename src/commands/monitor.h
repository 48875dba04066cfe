// MONITOR: the sessions that are shown every command.
//
// Threads: They come and go under the exclusive gate. A command is shown with its keys still
//          locked, so commands on one key appear in the order in which they ran.
#pragma once
#include "commands/call.h"

typedef struct Monitors {
    VECTOR(Session *) sessions;
} Monitors;

Monitors *monitors_new();
void monitors_free(Monitors *monitors);
void monitors_withdraw(Monitors *monitors, Session *session);

static inline bool monitors_exist(const Monitors *monitors) { return monitors->sessions.count > 0; }

// A script is shown ahead of the commands that it calls; any other command once it has run.
static inline bool monitor_shows_first(const Command *command) {
    return command->acl & ACL_SCRIPTING;
}

void monitor_show(const Call *call);
