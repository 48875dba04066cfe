// client-output-buffer-limit: how much unsent output a client of each class may have.
#pragma once
#include "commands/session.h"

// `over_soft_since_ms` is the caller's memory between calls, and starts at 0.
bool output_is_over_limit(const Session *session, int64_t now_ms, int64_t *over_soft_since_ms);
