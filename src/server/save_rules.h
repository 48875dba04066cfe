// When the server saves and rewrites by itself. For use under the exclusive gate.
#pragma once
#include <stdint.h>

bool save_rules_exist();
bool save_rules_call_for_dump(int64_t seconds_since_save, int64_t changes);
bool save_rules_call_for_rewrite(uint64_t log_size, uint64_t size_after_last_rewrite);

// Whether a dump that fails is a reason to refuse writes, with the log off.
bool save_rules_stop_writes();
