// How much memory and how many cores the system has for this process.
#pragma once
#include <stdint.h>

int64_t machine_address_bytes(); // What `ulimit -v` and `ulimit -d` let it map, or INT64_MAX.
int64_t machine_memory_bytes();  // The physical memory.

// The physical memory, or less if the process's container, service or resource limits say so.
int64_t machine_usable_memory_bytes();

// Those that it may run on, or its container's or service's CPU quota if that is less.
int64_t machine_usable_cores();
