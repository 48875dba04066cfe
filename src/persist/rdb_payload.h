// The payload of DUMP and RESTORE: a value, any extra, the RDB version and a checksum.
#pragma once
#include "base/buffer.h"
#include "containers/value.h"

void rdb_payload_write(Value value, Buffer *out); // Appends to `out`.
size_t rdb_value_size(Value value); // As in a payload, without the type and the footer.

typedef enum {
    PAYLOAD_OK,
    PAYLOAD_BAD_FOOTER, // An unknown version or a wrong checksum.
    PAYLOAD_BAD_DATA,
} PayloadStatus;

// On success the caller owns `*value`; a packed string then borrows from `room`.
PayloadStatus rdb_payload_read(Slice payload, char room[VALUE_PACKED_MAX], Value *value);

unsigned rdb_payload_version(Slice payload); // Of one that is sound.

// For payloads that hold something other than a value.
void rdb_payload_seal(Buffer *out, size_t start, unsigned version); // Adds the footer.
bool rdb_payload_open(Slice payload, Slice *body, unsigned *version);
