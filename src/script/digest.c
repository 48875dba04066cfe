#include "script/digest.h"

#include <openssl/sha.h>

#include "base/hex.h"

Digest digest_of(Slice text) {
    unsigned char bytes[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)text.data, text.size, bytes);
    Digest digest = {};
    format_hex_bytes(digest.hex, bytes, sizeof bytes);
    return digest;
}
