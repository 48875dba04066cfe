// Scripts that run beside other commands, holding only the locks of the keys that they declare.
//
// Whether a script keeps to those keys shows only as it runs. So each starts under the exclusive
// gate, and may run in parallel once it has gone many runs without straying (see runner.h). It then
// runs in its worker's own Lua state, with a Rollback. Should it stray after all, it is undone and
// run again under the gate, and no client can tell.
//
// Threads: Inside the gate, shared or exclusive.
#pragma once
#include "script/scripts.h"

// Whether the script, which may be null, is to be tried without the exclusive gate.
bool parallel_allows(const Executor *executor, const Script *script);

// Runs the script in the way that the locks which are held allow. Without the exclusive gate it may
// end in call_repeat_exclusively instead.
Replied parallel_run(Call *call, Script *script, size_t key_count);
