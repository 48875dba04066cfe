// Expiry in the background: each key is deleted within about a millisecond of its deadline, whether
// or not anyone asks for it.
#pragma once
#include "commands/executor.h"

// When the range next needs expiry_run, in Unix milliseconds, or NEVER.
int64_t expiry_next_ms(const Executor *executor, uint32_t range);

// Expires what is due in the range, and stops early once `budget_us` has passed.
// The calling thread is outside the gate.
void expiry_run(Executor *executor, uint32_t range, int64_t budget_us);
