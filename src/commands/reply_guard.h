// Keeps one huge reply from taking the process past its memory limit.
//
// Writing a reply cannot fail, so that no handler has to think of it. When the output may not grow,
// the guard lets the rest of the reply overwrite itself, and afterwards puts an error in its place.
// A mark in the output may therefore lie past its end, though never past its capacity.
//
// Threads: Each guards the one session whose commands it is running.
#pragma once
#include "commands/call.h"

void reply_guard_install(); // Before other threads start.

Session *reply_guard_watch(Session *session); // Or null for none. Returns the one before.

// After a command that has left SESSION_REPLY_LOST.
void reply_guard_report(Call *call, size_t reply_start);
