// The copy of the log that goes to syslog. Apart from log.c, whose levels have syslog.h's names.
#pragma once
#include "base/slice.h"

void system_log_start();
void system_log_write(unsigned level, Slice message); // A LogLevel.
