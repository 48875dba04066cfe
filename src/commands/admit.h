// Whether a command may run now. Every reason to refuse or to postpone one is here, in the order
// in which Redis gives them.
#pragma once
#include "commands/call.h"

#define ERR_LOG_FAILS "MISCONF Errors writing to the AOF file: %s"

typedef enum {
    ADMIT_RUN,     // Or queue, inside MULTI.
    ADMIT_REFUSED, // The error has been sent.
    ADMIT_PARK,    // Nothing has happened; it is tried again after engine_unpark.
} Admission;

// For a request as it arrives, with its locks held. Its command is NULL if there is none such.
Admission admit(Call *call);

// For a command that was admitted into the queue, when EXEC comes to it.
bool admit_queued(Call *call);
