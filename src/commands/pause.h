// Holds back clients' writes, or all their commands, for a while. Their commands are parked, and
// nothing expires or is evicted, so the data stands still.
//
// Threads: Under the exclusive gate, except where it says otherwise.
#pragma once
#include "commands/transaction.h"

// Each has a pause of its own, so that ending one does not end another.
typedef enum { PAUSE_BY_CLIENT, PAUSE_FOR_FAILOVER, PAUSE_PURPOSES } PausePurpose;

typedef enum { PAUSE_NOTHING, PAUSE_WRITES, PAUSE_ALL } PauseKind;

typedef struct Pauses Pauses;

Pauses *pauses_new();
void pauses_free(Pauses *pauses);

// Until a Unix time, or NEVER. A pause in force gets neither shorter nor weaker by this.
void pause_begin(Engine *engine, PausePurpose purpose, PauseKind kind, int64_t until_ms);
void pause_end(Engine *engine, PausePurpose purpose);

// For the first executor's timer, outside the gate.
int64_t pause_next_end_ms(const Engine *engine);
void pause_end_due(Executor *executor);

// Whether a call must wait during a pause. If it is EXEC, `transaction` is what it would run.
// With the call's locks held.
bool pause_holds_back(const Call *call, Transaction *transaction);
