// Loaded keys on their way into the store. A file has them in no useful order, and each would miss
// the cache several times. Here they are sorted by partition first, so that each table is built in
// one go, in the cache. A key takes no more memory here than it will there.
#pragma once
#include "commands/executor.h"

typedef struct KeyStage KeyStage;

KeyStage *key_stage_new(Executor *executor);
void key_stage_free(KeyStage *stage); // With the keys that it still has.

void key_stage_add(KeyStage *stage, uint32_t db, const Entry *entry); // Comes to own the value.

// Empties the stage into the store, which has no keys, without journalling or notifying. It takes
// the exclusive gate for short spells, unless that is held. False if a key is there twice, which
// `repeated` names; the store then has only some of the keys.
[[nodiscard]] bool key_stage_store(KeyStage *stage, Buffer *repeated);
