// Transactions that are all or nothing: which ones those are, what they may hold, and how they end.
// rollback.h does the undoing.
#pragma once
#include "commands/transaction.h"

// For a MULTI without the word ATOMIC.
Atomicity multi_atomic_default(const Session *session);

bool multi_atomic_can_undo(const Command *command);

// For a command that is about to be queued. These two reply an error if they return false.
[[nodiscard]] bool multi_atomic_may_queue(Call *call, Transaction *transaction);

// For each command that is about to run while the executor has a Rollback, a script's too.
[[nodiscard]] bool multi_atomic_may_run(Call *call);

// What the session goes back to.
typedef struct SessionMarks {
    size_t exec_reply, command_reply; // Where those of EXEC and of its latest command start.
    uint32_t db;
} SessionMarks;

// After the command at `index` of the queue. If that has failed, it undoes the transaction, makes
// EXECABORT the reply of EXEC, and returns true.
bool multi_atomic_abort_on_failure(Call *exec, const Command *command, size_t index,
                                   SessionMarks marks);
