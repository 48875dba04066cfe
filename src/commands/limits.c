#include "commands/limits.h"

#include "base/setting.h"

SETTING(bulk_bytes, .name = "proto-max-bulk-len", .kind = SETTING_BYTES, .initial = "512mb",
        .min = 1 << 20, .max = INT64_MAX,
        .summary = "The longest argument, and the longest string.");

int64_t limit_bulk_bytes() { return setting_number(&bulk_bytes); }
