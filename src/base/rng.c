#include "base/rng.h"

#include <unistd.h>

#include "base/check.h"

void entropy_fill(void *bytes, size_t size) {
    constexpr int GETENTROPY_MAX = 256;
    for (size_t done = 0; done < size; done += GETENTROPY_MAX) {
        int error = getentropy((char *)bytes + done, MIN(size - done, GETENTROPY_MAX));
        ASSERT(!error);
    }
}

void entropy_fill_hex(char *digits, size_t count) {
    entropy_fill(digits, count);
    for (size_t i = 0; i < count; i++) digits[i] = "0123456789abcdef"[digits[i] & 15];
}
