// Loaded keys on their way into the store. A file has them in no useful order, and each would miss
// the cache several times. Here they are sorted by partition first, so that each table is built in
// one go, in the cache. A key takes less memory here than it will there.
#pragma once
#include "commands/executor.h"

typedef struct KeyStage KeyStage;

KeyStage *key_stage_new(Executor *executor);
void key_stage_free(KeyStage *stage); // It is empty.

void key_stage_add(KeyStage *stage, uint32_t db, const Entry *entry); // Comes to own the value.
bool key_stage_is_full(const KeyStage *stage);

// Empties the stage into the store, without journalling or notifying. It takes the exclusive gate
// for short spells, unless that is held. False if a key was there already, which `repeated` names.
bool key_stage_store(KeyStage *stage, Buffer *repeated);
