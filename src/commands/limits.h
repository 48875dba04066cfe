// Limits on what clients send.
#pragma once
#include <stdint.h>

// The most bytes in one argument, and so in one string: proto-max-bulk-len.
int64_t limit_bulk_bytes();
