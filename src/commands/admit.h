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

// For a request as it arrives, with its locks held. Its command is null if there is none such.
Admission admit(Call *call);
// For a request that has not run after all, and is to be admitted again from the same plan.
void admit_take_back(Call *call);

// For a command that was admitted into the queue, when EXEC comes to it.
bool admit_queued(Call *call);

// What a script declares about itself, in the order in which FUNCTION LIST gives it.
enum {
    SCRIPT_NO_WRITES = 1 << 0,
    SCRIPT_ALLOW_OOM = 1 << 1,
    SCRIPT_ALLOW_STALE = 1 << 2,
    SCRIPT_NO_CLUSTER = 1 << 3,
    SCRIPT_ALLOW_CROSS_SLOT_KEYS = 1 << 4,
    SCRIPT_UNDECLARED = 1 << 5, // It has no shebang, so only its commands show what it does.
};

typedef struct ScriptRights {
    unsigned flags;
    bool has_written; // It has called a write command.
} ScriptRights;

// For EVAL or FCALL, once the script's flags are known. The _RO forms add SCRIPT_NO_WRITES.
bool admit_script(Call *call, ScriptRights *rights);

// For every redis.call. The command is null if there is none such; else the call has its keys.
bool admit_from_script(Call *call, const ScriptRights *rights);

// Whether the client has the permissions for a well-formed call. Sends and records nothing.
bool admit_would_permit(Call *call);
