// Times at which something is due, for whoever has no key to hang a deadline on.
//
// Threads: Any, with any other locks held.
#pragma once

#include "base/clock.h"

typedef struct Alarms Alarms;

Alarms *alarms_new();
void alarms_free(Alarms *alarms);

// `at_ms` is positive, and `owner` has at most one alarm. Returns true if it is now the earliest.
bool alarms_set(Alarms *alarms, void *owner, int64_t at_ms);
void alarms_cancel(Alarms *alarms, void *owner, int64_t at_ms); // Does nothing if it has gone off.

int64_t alarms_next_ms(const Alarms *alarms); // NEVER if there is none. Takes no lock.

// Removes an alarm that is due and returns its owner, or null.
void *alarms_take_due(Alarms *alarms, int64_t now_ms);
