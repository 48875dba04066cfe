// HOTKEYS: the keys on which commands spend the most time and the most bytes.
//
// Threads: A collection starts, stops and is read under the exclusive gate. Any thread inside the
//          gate may add to it.
#pragma once
#include "commands/call.h"

typedef struct Hotkeys Hotkeys;

Hotkeys *hotkeys_new();
void hotkeys_free(Hotkeys *hotkeys);

bool hotkeys_are_collected(const Hotkeys *hotkeys);

// For a call that has just run, while they are.
void hotkeys_note(const Call *call, int64_t duration_ns, size_t reply_bytes);
