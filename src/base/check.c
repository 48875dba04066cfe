#include "base/check.h"

#include <stdlib.h>

#include "base/log.h"

void check_failed(const char *condition, const char *file, int line) {
    log_warning("This is a bug in Ondol: assertion '%s' failed at %s:%d", condition, file, line);
    abort();
}
