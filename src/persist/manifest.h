// The list of the log's files, in Redis's format. The log is a base, which is a snapshot, and then
// increments, which hold commands. Replacing the manifest is what makes any change to them count.
#pragma once
#include "base/vector.h"
#include "persist/file.h"

#define MANIFEST_SUFFIX ".manifest"

typedef enum {
    PART_UNKNOWN,
    PART_BASE = 'b',
    PART_INCREMENT = 'i',
    PART_HISTORY = 'h', // No longer needed, and not yet deleted.
} PartKind;

typedef struct LogPart {
    char name[NAME_MAX + 1];
    uint64_t sequence;
    PartKind kind;
} LogPart;

// A zeroed one is empty.
typedef struct Manifest {
    Path path;   // The parts are beside it.
    uint64_t id; // Tells this log from any other, through all its rewrites; 0 in one of Redis's.
    VECTOR(LogPart) parts; // In the order of replay.
} Manifest;

[[nodiscard]] bool manifest_read(Manifest *manifest, const char *path, Buffer *error);
[[nodiscard]] bool manifest_write(const Manifest *manifest, Buffer *error);
void manifest_free(Manifest *manifest);

Path manifest_part_path(const Manifest *manifest, const LogPart *part);
const LogPart *manifest_last(const Manifest *manifest, PartKind kind); // Null if there is none.

// These go by Redis's way of naming parts.
bool is_part_name(const char *path);
Path manifest_path_of_part(const char *part_path);

// A part that could come next. It is named after the manifest, as Redis would name it.
LogPart manifest_next_part(const Manifest *manifest, PartKind kind);

// Of all the parts together: the sum of their sizes and the latest change.
FileInfo manifest_info(const Manifest *manifest);

// Deletes the files of history and takes them off the list. True if there were any.
bool manifest_delete_history(Manifest *manifest);
