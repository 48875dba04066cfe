// Files that survive crashes. A function that returns false has put the reason, with the path, in
// `error`.
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "persist/path.h"

// Says that `action`, such as "read", failed with errno. Returns false.
bool file_fail(Buffer *error, const char *action, const char *path);

typedef struct FileInfo {
    uint64_t size;
    int64_t modified_us;
    bool is_folder;
} FileInfo;

// True only if it is certainly not there, so that any other trouble is met on opening it.
bool file_is_missing(const char *path);
FileInfo file_info(const char *path); // Zeros if there is no such file.

[[nodiscard]] bool file_read(const char *path, Buffer *out, Buffer *error); // Appends all of it.
[[nodiscard]] bool file_write_at(int fd, Slice bytes, uint64_t offset); // On failure, sets errno.
[[nodiscard]] bool file_sync(const char *path, Buffer *error);          // A file or a folder.
[[nodiscard]] bool file_sync_folder_of(const char *path, Buffer *error);
[[nodiscard]] bool file_rename(const char *from, const char *to, Buffer *error); // Durably.
[[nodiscard]] bool file_replace(const char *path, Slice bytes, Buffer *error);   // As a Draft.

// A new file in the working directory, which is gone once it is closed. On failure, -1 and errno.
int file_open_nameless();

// Marks an open file or folder as in use, until it is closed. Fails only if it already is.
bool file_lock(int fd, const char *path, Buffer *error);

// Shortens a file that is not in use to `size`, after copying the rest to a new file.
[[nodiscard]] bool file_cut(const char *path, uint64_t size, Path *copy, Buffer *error);

// A file's bytes, for reading from start to end.
typedef struct MappedFile {
    Slice bytes;
    size_t released;
} MappedFile;

[[nodiscard]] bool file_map(const char *path, MappedFile *file, Buffer *error);
void file_unmap(MappedFile *file);

// Keeps what was read before `offset` from counting as the process's memory. It stays readable.
void file_release(MappedFile *file, size_t offset);

// A file that takes its name only once it is whole and on the disk. Until then it has a temporary
// name that follows from the real one, so that crashes cannot pile such files up. It has the
// permissions of the file that it replaces.
typedef struct Draft {
    Path path;
    int fd;
    uint64_t size, flushed;
} Draft;

[[nodiscard]] bool draft_open(Draft *draft, const char *path, Buffer *error);
[[nodiscard]] bool draft_append(Draft *draft, Slice bytes, Buffer *error);
[[nodiscard]] bool draft_commit(Draft *draft, Buffer *error);
void draft_close(Draft *draft);      // Follows every draft_open that succeeded.
void draft_remove(const char *path); // What a crash may have left.
