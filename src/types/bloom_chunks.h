// A Bloom filter in pieces, as BF.SCANDUMP and BF.LOADCHUNK move it: a header that describes the
// layers, then the layers' bytes, which count as one run.
#pragma once
#include "types/bloom.h"

void bloom_write_header(const Bloom *bloom, Buffer *out);

// Makes a filter with no bit set. False if `header`, which is untrusted, describes no valid one.
[[nodiscard]] bool bloom_read_header(Bloom *bloom, Slice header);

// The bytes from `offset` to the end of their layer, and how many they are. Null past the last.
uint8_t *bloom_bytes_from(const Bloom *bloom, uint64_t offset, size_t *size);
