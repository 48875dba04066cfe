#include "base/transit.h"

static _Atomic int64_t total_bytes;

void transit_set(TransitShare *share, int64_t bytes) {
    if (bytes < 0) bytes = 0;
    if (bytes == share->bytes) return;
    total_bytes += bytes - share->bytes;
    share->bytes = bytes;
}

int64_t transit_bytes() { return total_bytes; }
