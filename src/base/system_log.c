#include "base/system_log.h"

#include <syslog.h>

#include "base/setting.h"

SETTING(uses_syslog, .name = "syslog-enabled", .kind = SETTING_BOOL, .initial = "no",
        .flags = SETTING_FIXED, .summary = "Whether messages also go to the system's log.");
SETTING(syslog_name, .name = "syslog-ident", .kind = SETTING_TEXT, .initial = "redis",
        .flags = SETTING_FIXED, .summary = "The server's name in the system's log.");
SETTING(syslog_facility, .name = "syslog-facility", .kind = SETTING_CHOICE, .initial = "local0",
        .choices = CHOICES("user", "local0", "local1", "local2", "local3", "local4", "local5",
                           "local6", "local7"),
        .flags = SETTING_FIXED, .summary = "The server's facility in the system's log.");

void system_log_start() {
    static const int facilities[] = {LOG_USER,   LOG_LOCAL0, LOG_LOCAL1, LOG_LOCAL2, LOG_LOCAL3,
                                     LOG_LOCAL4, LOG_LOCAL5, LOG_LOCAL6, LOG_LOCAL7};
    if (setting_is_on(&uses_syslog))
        openlog(setting_text(&syslog_name), LOG_PID, facilities[setting_number(&syslog_facility)]);
}

void system_log_write(unsigned level, Slice message) {
    static const int priorities[] = {LOG_DEBUG, LOG_INFO, LOG_NOTICE, LOG_WARNING};
    if (setting_is_on(&uses_syslog)) syslog(priorities[level], "%.*s", SLICE_PRINT(message));
}
