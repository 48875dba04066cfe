// Whether a write must wait for a snapshot or a heavy command that is still reading its keys.
//
// It could go ahead, but only by copying a pinned value or by waiting with its locks held. So it is
// parked instead. store/pins.h has the marks that decide who goes first.
#pragma once
#include "commands/transaction.h"

// With the call's locks held. For EXEC, `transaction` is what it would run; else it is null.
bool write_must_wait(const Call *call, Transaction *transaction);
