// Counts the memory that holds data on its way to a disk or a replica. It comes and goes with their
// speed, so it is no reason to evict keys, and evicting would only add to it.
//
// Threads: Any. A share belongs to one holder, which guards it as it does the memory.
#pragma once
#include <stdint.h>

typedef struct TransitShare {
    int64_t bytes;
} TransitShare;

void transit_set(TransitShare *share, int64_t bytes); // Less than none counts as none.
int64_t transit_bytes();                              // Of all shares.
