// A script that runs for so long that other clients must be told, and be able to kill it.
//
// It holds the exclusive gate. Now and then it lends the gate to the workers, its own included, and
// they answer BUSY to all but a few commands. Other threads wait as if it had kept the gate.
//
// Invariants: 1. Meanwhile nobody else reads, changes or expires a key, so the script stays atomic.
//             2. None of its effects reach the journal before it ends, and it wakes nobody.
#pragma once
#include "commands/call.h"

// Returns false if the call is on a thread that has no clients.
bool busy_begin(Call *call, Obstacle obstacle);
void busy_end(Call *call, Obstacle obstacle);

// Between the commands that the script calls.
void busy_serve_others(Call *call);

const char *busy_error(unsigned obstacles);
