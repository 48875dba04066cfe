#include "base/rng.h"

#include <unistd.h>

#include "base/check.h"

void entropy_fill(void *bytes, size_t size) {
    enum { GETENTROPY_MAX = 256 };
    for (size_t done = 0; done < size; done += GETENTROPY_MAX) {
        int error = getentropy((char *)bytes + done, MIN(size - done, GETENTROPY_MAX));
        ASSERT(!error);
    }
}
