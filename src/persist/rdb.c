#include "persist/rdb.h"

#include <isa-l/crc64.h>

constexpr int VERSION_BITS = 10;
constexpr int LETTER_BITS = 6;

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

// ISA-L inverts the sum before and after; RDB does not.
uint64_t rdb_checksum(uint64_t checksum, Slice bytes) {
    return ~crc64_jones_refl(~checksum, (const unsigned char *)bytes.data, bytes.size);
}

uint64_t rdb_module_id(const char *name, unsigned version) {
    uint64_t id = 0;
    for (int i = 0; i < RDB_MODULE_NAME_SIZE; i++)
        id = id << LETTER_BITS | (uint64_t)(strchr(alphabet, name[i]) - alphabet);
    return id << VERSION_BITS | version;
}

void rdb_module_name(uint64_t id, char name[RDB_MODULE_NAME_SIZE + 1]) {
    id >>= VERSION_BITS;
    for (int i = RDB_MODULE_NAME_SIZE - 1; i >= 0; i--, id >>= LETTER_BITS)
        name[i] = alphabet[id % (1 << LETTER_BITS)];
    name[RDB_MODULE_NAME_SIZE] = '\0';
}

unsigned rdb_module_version(uint64_t id) { return id % (1 << VERSION_BITS); }
