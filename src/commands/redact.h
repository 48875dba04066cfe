// Keeps passwords out of whatever shows a request to others, as MONITOR and SLOWLOG do. A row's
// `redact` says which of its arguments are secret.
#pragma once
#include "base/words.h"
#include "commands/command.h"

#define REDACTED SLICE("(redacted)")

// The arguments as they may be shown: `args` itself, or `copy`'s items if they could hold a secret.
static inline const Slice *command_redacted(const Command *command, const Slice *args, size_t count,
                                            Slices *copy) {
    if (!command->redact) return args;
    copy->count = 0;
    for (size_t i = 0; i < count; i++) vector_push(copy, args[i]);
    command->redact(copy->items, count);
    return copy->items;
}

// For a row's `redact`: hides the arguments from `first` up to `end`.
static inline void redact_range(Slice *args, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) args[i] = REDACTED;
}
