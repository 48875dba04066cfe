#include "script/digest.h"

#include <openssl/sha.h>

Digest digest_of(Slice text) {
    static const char hex[] = "0123456789abcdef";
    unsigned char bytes[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)text.data, text.size, bytes);
    Digest digest = {};
    for (size_t i = 0; i < sizeof bytes; i++) {
        digest.hex[2 * i] = hex[bytes[i] >> 4];
        digest.hex[2 * i + 1] = hex[bytes[i] & 15];
    }
    return digest;
}
