// A file without a name, which one thread writes while others read it, each at its own pace. It
// carries a snapshot to replicas, so that a slow one holds up nobody and costs no memory.
//
// Ownership: It is gone once the writer has closed it and every reader has detached.
// Threads:   Any, with any locks, but for the functions that use the disk.
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "base/link.h"

typedef struct Spool Spool;

typedef struct SpoolReader {
    // Called whenever the state has changed. It may take no lock but a mailbox's.
    void (*wake)(struct SpoolReader *reader);
    uint64_t offset;
    Spool *spool; // Null unless it is attached.
    Link link;
} SpoolReader;

typedef struct SpoolState {
    enum { SPOOL_GROWING, SPOOL_WHOLE, SPOOL_FAILED } progress;
    uint64_t size;
} SpoolState;

// For the writer. Appending fails too when no reader is left.
Spool *spool_new();
[[nodiscard]] bool spool_append(Spool *spool, Slice bytes, Buffer *error);
[[nodiscard]] bool spool_overwrite_start(Spool *spool, Slice bytes, Buffer *error);
void spool_close(Spool *spool, bool is_whole);

void spool_attach(Spool *spool, SpoolReader *reader); // Before the writer begins.
void spool_detach(SpoolReader *reader);               // Does nothing unless it is attached.
SpoolState spool_state(const SpoolReader *reader);

// Appends to `out` up to `size` of the next bytes, all of which the spool has.
[[nodiscard]] bool spool_read(SpoolReader *reader, Buffer *out, size_t size);
