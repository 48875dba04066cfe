#include "persist/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

constexpr uint64_t ROOM_STEP_MAX = 16 << 20;

bool log_file_open(LogFile *file, const char *path, uint64_t sequence, bool create, Buffer *error) {
    if (create) unlink(path);
    int fd = open(path, O_WRONLY | O_CLOEXEC | (create ? O_CREAT | O_EXCL : 0), 0644);
    uint64_t size = file_info(path).size;
    *file = (LogFile){.fd = fd, .sequence = sequence, .size = size, .reserved = size};
    if (fd < 0) return file_fail(error, "open", path);
    if (file_lock(fd, path, error)) return true;
    close(fd);
    *file = LOG_FILE_NONE;
    return false;
}

void log_file_close(LogFile *file) {
    if (file->fd < 0) return;
    // This gives back the room in hand, and drops what a failed write left. Neither does harm.
    (void)!ftruncate(file->fd, (off_t)file->size);
    close(file->fd);
    *file = LOG_FILE_NONE;
}

int log_file_append(LogFile *file, Slice block) {
    char text[LOG_SEAM_MAX + LOG_HEADER_MAX];
    size_t seam_size = file->size == 0 && file->seam.size ? log_seam_format(text, file->seam) : 0;
    Slice parts[] = {{text, seam_size + log_header_format(text + seam_size, block)}, block};
    struct iovec vector[] = {{text, parts[0].size}, {(char *)block.data, block.size}};
    ssize_t result = pwritev(file->fd, vector, COUNT_OF(vector), (off_t)file->size);
    if (result < 0 && errno != EINTR) return errno;

    uint64_t offset = file->size;
    size_t done = (size_t)MAX(result, 0);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t skipped = MIN(done, parts[i].size);
        if (!file_write_at(file->fd, slice_from(parts[i], skipped), offset + skipped)) return errno;
        done -= skipped;
        offset += parts[i].size;
    }
    file->size = offset;
    return 0;
}

// A file system that cannot reserve counts as having room; the write itself will tell.
static bool reserve(LogFile *file, uint64_t room) {
    bool is_full = fallocate(file->fd, FALLOC_FL_KEEP_SIZE, (off_t)file->size, (off_t)room) != 0 &&
                   (errno == ENOSPC || errno == EDQUOT);
    if (!is_full) file->reserved = file->size + room;
    return !is_full;
}

int log_file_reserve(LogFile *file, uint64_t expected) {
    if (file->reserved >= file->size + expected + LOG_ROOM_MIN) return 0;
    // Reserving passes a limit on the size of files, where writing does not.
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t least = expected + MIN(LOG_ROOM_MIN, limit.rlim_cur / 16);
    if (file->size + least > limit.rlim_cur) return EFBIG;
    uint64_t ample = least + LOG_ROOM_MIN + MIN(file->size / 16, ROOM_STEP_MAX);
    if (reserve(file, MIN(ample, limit.rlim_cur - file->size))) return 0;
    return reserve(file, least) ? 0 : errno;
}
