// How much memory the system has for this process.
#pragma once
#include <stdint.h>

int64_t machine_memory_bytes();

// The same, or the limit of the process's container or service if that is lower.
int64_t machine_usable_memory_bytes();
