// The SHA-1 of a text, by which clients name scripts.
#pragma once
#include "base/slice.h"

constexpr int DIGEST_SIZE = 40;

typedef struct Digest {
    char hex[DIGEST_SIZE + 1]; // In lower case.
} Digest;

Digest digest_of(Slice text);
