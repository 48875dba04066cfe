#include "base/machine.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/macros.h"

int64_t machine_memory_bytes() { return (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize(); }

// A missing file, or the word "max", is no limit.
static int64_t read_limit(const char *path) {
    char text[32] = "";
    FILE *file = fopen(path, "re");
    if (!file) return INT64_MAX;
    int64_t bytes = fgets(text, sizeof text, file) ? strtoll(text, nullptr, 10) : 0;
    fclose(file);
    return bytes > 0 ? bytes : INT64_MAX;
}

// The limit of every group above also applies. A container may see only the last, as its root.
static int64_t lowest_limit(const char *mount, char *group, const char *file) {
    int64_t lowest = INT64_MAX;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        char path[2 * PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", mount, group, file);
        int64_t limit = read_limit(path);
        lowest = MIN(lowest, limit);
    }
    return lowest;
}

// A line is "0::GROUP" for version 2 of control groups, and "N:memory:GROUP" for version 1.
static int64_t group_limit(char *line) {
    line[strcspn(line, "\n")] = '\0';
    if (strncmp(line, "0::", 3) == 0) return lowest_limit("/sys/fs/cgroup", line + 3, "memory.max");
    char *controller = strstr(line, ":memory:");
    if (!controller) return INT64_MAX;
    return lowest_limit("/sys/fs/cgroup/memory", controller + strlen(":memory:"),
                        "memory.limit_in_bytes");
}

int64_t machine_address_bytes() {
    struct rlimit all, data;
    getrlimit(RLIMIT_AS, &all);
    getrlimit(RLIMIT_DATA, &data);
    return (int64_t)MIN(MIN(all.rlim_cur, data.rlim_cur), (rlim_t)INT64_MAX);
}

// Stacks and the allocator's regions take addresses long before they take memory.
int64_t machine_usable_memory_bytes() {
    int64_t bytes = machine_memory_bytes(), addresses = machine_address_bytes();
    bytes = MIN(bytes, addresses / 2);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return bytes;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        int64_t limit = group_limit(line);
        bytes = MIN(bytes, limit);
    }
    fclose(groups);
    return bytes;
}
