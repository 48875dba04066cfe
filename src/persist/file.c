#include "persist/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_fail(Buffer *error, const char *action, const char *path) {
    const char *reason = strerror(errno);
    buffer_printf(error, "Cannot %s %s: %s", action, path, reason);
    return false;
}

bool file_is_missing(const char *path) {
    struct stat status;
    return lstat(path, &status) != 0 && errno == ENOENT;
}

FileInfo file_info(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return (FileInfo){};
    return (FileInfo){.size = (uint64_t)status.st_size,
                      .modified_us =
                          status.st_mtim.tv_sec * 1000000 + status.st_mtim.tv_nsec / 1000,
                      .is_folder = S_ISDIR(status.st_mode)};
}

bool file_read(const char *path, Buffer *out, Buffer *error) {
    constexpr size_t STEP = 16 << 10;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return file_fail(error, "open", path);
    ssize_t size;
    while ((size = read(fd, buffer_reserve(out, STEP), STEP)) > 0) out->size += (size_t)size;
    bool ok = size == 0 || file_fail(error, "read", path);
    close(fd);
    return ok;
}

bool file_write_at(int fd, Slice bytes, uint64_t offset) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t size = pwrite(fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (size < 0 && errno != EINTR) return false;
        if (size > 0) done += (size_t)size;
    }
    return true;
}

bool file_sync(const char *path, Buffer *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return file_fail(error, "open", path);
    // EINVAL is from a file system that has no such thing to do.
    bool synced = fsync(fd) == 0 || errno == EINVAL || file_fail(error, "sync", path);
    close(fd);
    return synced;
}

bool file_sync_folder_of(const char *path, Buffer *error) {
    Path folder = path_folder(path);
    return file_sync(folder.text, error);
}

bool file_rename(const char *from, const char *to, Buffer *error) {
    return rename(from, to) == 0 ? file_sync_folder_of(to, error)
                                 : file_fail(error, "rename", from);
}

bool file_replace(const char *path, Slice bytes, Buffer *error) {
    Draft draft;
    if (!draft_open(&draft, path, error)) return false;
    bool replaced = draft_append(&draft, bytes, error) && draft_commit(&draft, error);
    draft_close(&draft);
    return replaced;
}

int file_open_nameless() {
    char name[] = "temp-XXXXXX";
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd >= 0) unlink(name);
    return fd;
}

bool file_lock(int fd, const char *path, Buffer *error) {
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    buffer_printf(error, "%s is in use by another server", path);
    return false;
}

static bool copy_tail(const char *path, uint64_t offset, const char *copy, Buffer *error) {
    MappedFile file;
    if (!file_map(path, &file, error)) return false;
    bool copied = file_replace(copy, slice_from(file.bytes, MIN(offset, file.bytes.size)), error);
    file_unmap(&file);
    return copied;
}

bool file_cut(const char *path, uint64_t size, Path *copy, Buffer *error) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) return file_fail(error, "open", path);
    *copy = path_aside(path, "cut");
    bool is_cut =
        file_lock(fd, path, error) && copy_tail(path, size, copy->text, error) &&
        ((ftruncate(fd, (off_t)size) == 0 && fsync(fd) == 0) || file_fail(error, "cut", path));
    close(fd);
    return is_cut;
}

static bool map_open_file(int fd, MappedFile *file) {
    struct stat status;
    if (fstat(fd, &status) != 0) return false;
    if (S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    size_t size = (size_t)status.st_size;
    if (size == 0) return true;
    void *data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED) return false;
    madvise(data, size, MADV_SEQUENTIAL);
    file->bytes = (Slice){data, size};
    return true;
}

bool file_map(const char *path, MappedFile *file, Buffer *error) {
    *file = (MappedFile){.bytes = SLICE("")};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return file_fail(error, "open", path);
    bool mapped = map_open_file(fd, file) || file_fail(error, "read", path);
    close(fd);
    return mapped;
}

void file_unmap(MappedFile *file) {
    if (file->bytes.size > 0) munmap((void *)file->bytes.data, file->bytes.size);
    *file = (MappedFile){.bytes = SLICE("")};
}

void file_release(MappedFile *file, size_t offset) {
    constexpr size_t STEP = 4 << 20; // A multiple of every page size.
    offset -= offset % STEP;
    if (offset > file->released)
        madvise((char *)file->bytes.data + file->released, offset - file->released, MADV_DONTNEED);
    file->released = offset;
}

static Path temporary_path(const char *path) {
    const char *name = path_name(path);
    return path_format("%.*stemp-%s", (int)(name - path), path, name);
}

void draft_remove(const char *path) {
    Path temporary = temporary_path(path);
    unlink(temporary.text);
}

bool draft_open(Draft *draft, const char *path, Buffer *error) {
    Path temporary = temporary_path(path);
    unlink(temporary.text);
    struct stat old;
    bool replaces = stat(path, &old) == 0;
    mode_t mode = replaces ? old.st_mode & 0666 : 0644;
    *draft = (Draft){.path = path_format("%s", path),
                     .fd = open(temporary.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
    if (replaces && draft->fd >= 0) fchmod(draft->fd, mode); // The umask may have narrowed it.
    return draft->fd >= 0 || file_fail(error, "create", temporary.text);
}

// The disk is set to work as the file grows, which leaves little for the sync at the end.
bool draft_append(Draft *draft, Slice bytes, Buffer *error) {
    constexpr size_t FLUSH_STEP = 4 << 20;
    if (!file_write_at(draft->fd, bytes, draft->size))
        return file_fail(error, "write", draft->path.text);
    draft->size += bytes.size;
    if (draft->size - draft->flushed >= FLUSH_STEP) {
        sync_file_range(draft->fd, (off_t)draft->flushed, 0, SYNC_FILE_RANGE_WRITE);
        draft->flushed = draft->size;
    }
    return true;
}

bool draft_commit(Draft *draft, Buffer *error) {
    Path temporary = temporary_path(draft->path.text);
    if (fsync(draft->fd) != 0) return file_fail(error, "sync", draft->path.text);
    return file_rename(temporary.text, draft->path.text, error);
}

void draft_close(Draft *draft) {
    draft_remove(draft->path.text);
    close(draft->fd);
}
