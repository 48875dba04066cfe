// The increment that the log is growing in.
//
// Threads: One at a time, except that its descriptor may be synced meanwhile.
#pragma once
#include "persist/file.h"
#include "persist/log_format.h"

typedef struct LogFile {
    int fd; // -1 if there is no file.
    uint64_t sequence, size;
    uint64_t reserved; // The disk has promised room up to here.
    LogSeam seam;      // If it has a size, it goes ahead of the first block.
} LogFile;

constexpr uint64_t LOG_ROOM_MIN = 256 << 10;

#define LOG_FILE_NONE ((LogFile){.fd = -1})

// Opens a file to add to it. One that is created replaces any other of its name.
[[nodiscard]] bool log_file_open(LogFile *file, const char *path, uint64_t sequence, bool create,
                                 Buffer *error);
void log_file_close(LogFile *file);

// These two return 0 or an errno.

// Adds a block with its checksum. After a failure the next block must start with the same bytes,
// and overwrites what was left of them.
int log_file_append(LogFile *file, Slice block);

// Keeps room in hand beyond the bytes that are `expected`, so that a full disk is known before a
// write has been accepted.
int log_file_reserve(LogFile *file, uint64_t expected);
