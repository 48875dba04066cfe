// A library that faults.py preloads into a server, to make its calls on files go wrong.
//
// FAULT_CONTROL names a file that holds a Control, which the test may change at any time. Each sync
// and rename is also noted in the file FAULT_TRACE. Whatever a sync makes durable gets a hard link
// in the folder FAULT_KEPT, named by its inode, so that a power cut can undo its later removal.
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

constexpr int CALL_WRITE = 1;
constexpr int CALL_SYNC = 2;
constexpr int CALL_RENAME = 4;
constexpr int CALL_RESERVE = 8;
constexpr int CALL_BLOCK_WRITE = 16;
enum { PASS, FAIL_ONCE, FAIL_FROM_THEN, KILL, HOLD, DAWDLE };

constexpr int DAWDLE_MAX_US = 20000;

typedef struct Control {
    _Atomic int action, calls, first, count; // The action starts at the `first` of those calls.
} Control;

static Control *control;
static int trace_fd, kept_fd;

#define REAL(function) ((typeof(&function))dlsym(RTLD_NEXT, #function))

[[gnu::constructor]] static void attach() {
    const char *control_path = getenv("FAULT_CONTROL"), *trace_path = getenv("FAULT_TRACE");
    const char *kept_path = getenv("FAULT_KEPT");
    if (!control_path || !trace_path || !kept_path) abort();
    int fd = open(control_path, O_RDWR);
    control = mmap(nullptr, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    trace_fd = open(trace_path, O_WRONLY | O_APPEND);
    kept_fd = open(kept_path, O_RDONLY | O_DIRECTORY);
    if (kept_fd < 0) abort();
}

static int action_for(int call) {
    if (!(control->calls & call)) return PASS;
    int number = ++control->count, action = control->action;
    if (number < control->first || (action == FAIL_ONCE && number > control->first)) return PASS;
    while (action == HOLD && control->action == HOLD) usleep(1000);
    if (action == DAWDLE) usleep(arc4random_uniform(DAWDLE_MAX_US));
    return action == HOLD || action == DAWDLE ? PASS : action;
}

static int go_wrong(int action) {
    if (action == KILL) kill(getpid(), SIGKILL);
    errno = action == FAIL_ONCE ? EIO : ENOSPC;
    return -1;
}

// The parameters below are named as in the C library's headers.

// A write that goes wrong leaves half of its bytes behind.
ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset) {
    int action = action_for(CALL_WRITE);
    ssize_t written = REAL(pwrite)(fd, buf, action ? n / 2 : n, offset);
    return action ? go_wrong(action) : written;
}

ssize_t pwritev(int fd, const struct iovec *iovec, int count, off_t offset) {
    int action = action_for(CALL_BLOCK_WRITE);
    if (!action) return REAL(pwritev)(fd, iovec, count, offset);
    struct iovec halved[] = {iovec[0], {iovec[1].iov_base, iovec[1].iov_len / 2}};
    REAL(pwritev)(fd, halved, 2, offset);
    return go_wrong(action);
}

int fallocate(int fd, int mode, off_t offset, off_t len) {
    int action = action_for(CALL_RESERVE);
    return action ? go_wrong(action) : REAL(fallocate)(fd, mode, offset, len);
}

static void keep(int folder_fd, const char *path, ino_t inode) {
    char name[32];
    snprintf(name, sizeof name, "%ju", (uintmax_t)inode);
    (void)!linkat(folder_fd, path, kept_fd, name, AT_SYMLINK_FOLLOW);
}

// Lists the entries as "NAME/INODE/", one after another.
static void keep_entries(const char *path, char *list, size_t room) {
    DIR *folder = opendir(path);
    int folder_fd = folder ? dirfd(folder) : -1;
    if (folder_fd < 0) abort();
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.') continue;
        keep(folder_fd, entry->d_name, entry->d_ino);
        size_t used = strlen(list);
        snprintf(list + used, room - used, "%s/%ju/", entry->d_name, (uintmax_t)entry->d_ino);
    }
    closedir(folder);
}

// Only notes the sync. No test cuts the real power, and waiting for the disk would slow them all.
static int sync_file(int fd) {
    char link[32], path[PATH_MAX] = "", entries[1 << 16] = "";
    struct stat status;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (fstat(fd, &status) != 0 || readlink(link, path, sizeof path - 1) < 0) return -1;
    int action = action_for(CALL_SYNC);
    if (action) return go_wrong(action);
    if (S_ISDIR(status.st_mode)) keep_entries(path, entries, sizeof entries);
    else keep(AT_FDCWD, link, status.st_ino);
    dprintf(trace_fd, "sync\t%s\t%jd\t%ju\t%s\n", path, (intmax_t)status.st_size,
            (uintmax_t)status.st_ino, entries);
    return 0;
}

int fsync(int fd) { return sync_file(fd); }
int fdatasync(int fildes) { return sync_file(fildes); }

int rename(const char *old, const char *new) {
    int action = action_for(CALL_RENAME);
    if (action) return go_wrong(action);
    dprintf(trace_fd, "rename\t%s\t%s\n", old, new);
    return REAL(rename)(old, new);
}
