// How much memory the system has for this process.
#pragma once
#include <stdint.h>

int64_t machine_address_bytes(); // What `ulimit -v` and `ulimit -d` let it map, or INT64_MAX.
int64_t machine_memory_bytes();

// The latter, or what the process's container, service or resource limits leave it if that is less.
int64_t machine_usable_memory_bytes();
