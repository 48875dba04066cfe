// Results that a replica of another make could not work out from the command. They are journalled
// as RESTORE, in the oldest format. That takes time and room, so it is done only once such a
// replica has connected.
#pragma once
#include "commands/heavy.h"

// As call_store, for a command or an option that Valkey lacks.
Replied call_store_for_valkey(Call *call, Result result);

// For a key that has been given the value of `payload`. False, with nothing journalled, unless
// some replica needs another form and there is one.
bool journal_payload_anew(Call *call, const Key *key, Slice payload);
