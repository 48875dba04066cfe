// The listpack: the only one of Redis's packed sequences that is written. packed.h reads it.
#pragma once
#include "persist/rdb_writer.h"

constexpr int PACKED_END = 0xff;

// A listpack is its size (4 bytes), its count (2), the items and PACKED_END. An item is one of
// these, its data, and then its own size again, for walking backwards.
enum {
    LISTPACK_HEADER_SIZE = 6,
    LISTPACK_STRING_6 = 0x80, // Below this, the byte is the integer.
    LISTPACK_INT_13 = 0xc0,
    LISTPACK_STRING_12 = 0xe0,
    LISTPACK_STRING_32 = 0xf0,
    LISTPACK_INT_16 = 0xf1, // And so on, for each of listpack_integer_sizes.
};

constexpr uint8_t listpack_integer_sizes[] = {2, 3, 4, 8};

// Seven bits to a byte.
static inline size_t listpack_trailer_size(size_t item_size) {
    size_t size = 1;
    while (item_size >>= 7) size++;
    return size;
}

// A listpack being built. A zeroed one is empty. Its size must stay below 4 GiB.
typedef struct Listpack {
    Buffer bytes;
    size_t count;
} Listpack;

void listpack_add(Listpack *listpack, Slice text); // As an integer, if it is one.
void listpack_add_int64(Listpack *listpack, int64_t value);
void listpack_free(Listpack *listpack);

// Writes the listpack as a string and empties it for reuse.
void rdb_write_listpack(RdbWriter *writer, Listpack *listpack);
