#include "base/rng.h"

#include <unistd.h>

#include "base/check.h"
#include "base/hex.h"

void entropy_fill(void *bytes, size_t size) {
    constexpr size_t GETENTROPY_MAX = 256;
    for (size_t done = 0; done < size; done += GETENTROPY_MAX) {
        int error = getentropy((char *)bytes + done, MIN(size - done, GETENTROPY_MAX));
        ASSERT(!error);
    }
}

void entropy_fill_hex(char *digits, size_t count) {
    entropy_fill(digits, count);
    for (size_t i = 0; i < count; i++) digits[i] = hex_digit((uint8_t)digits[i]);
}
