#include "base/keyhash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/rng.h"

static alignas(CACHE_LINE) uint64_t secret[XXH3_SECRET_DEFAULT_SIZE / sizeof(uint64_t)];

[[gnu::constructor]] static void draw_secret() { entropy_fill(secret, sizeof secret); }

void keyhash_seed(uint64_t seed) {
    Rng rng = {seed};
    for (size_t i = 0; i < COUNT_OF(secret); i++) secret[i] = rng_next(&rng);
}

uint64_t keyhash(Slice key) {
    return XXH3_64bits_withSecret(key.data, key.size, secret, sizeof secret);
}
