// A measurement with a failed step is worthless, so the load generator ends at the first one.
#pragma once
#include <err.h>
#include <stdlib.h>

static inline void *check_memory(void *allocation) {
    if (!allocation) errx(EXIT_FAILURE, "out of memory");
    return allocation;
}

// For calls that return a negative number and set errno.
static inline int check_call(int result, const char *action) {
    if (result < 0) err(EXIT_FAILURE, "%s", action);
    return result;
}
