// Settings that unlock something dangerous: for nobody, for everybody, or for local clients.
#pragma once
#include "base/setting.h"
#include "commands/call.h"
#include "server/doorman.h"

typedef enum { LEAVE_NO, LEAVE_YES, LEAVE_LOCAL } Leave;

#define LEAVE_SETTING(variable, setting_name, question)                                \
    SETTING(variable, .name = (setting_name), .kind = SETTING_CHOICE, .initial = "no", \
            .choices = CHOICES("no", "yes", "local"), .flags = SETTING_FIXED,          \
            .summary = question "; `local` is yes for clients on this machine.")

// For administrative commands, which only a connection's own session can run.
static inline bool leave_is_given(const SettingValue *leave, const Call *call) {
    if (setting_number(leave) != LEAVE_LOCAL) return setting_number(leave) == LEAVE_YES;
    return doorman_is_local(CONTAINER_OF(call->session, Connection, session));
}
