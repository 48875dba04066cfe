// The copy of the log that goes to syslog. It has a file of its own because syslog.h defines the
// same names as log.h's levels.
#pragma once
#include "base/slice.h"

void system_log_start();
void system_log_write(unsigned level, Slice message); // `level` is a LogLevel.
