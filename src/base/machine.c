#include "base/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/macros.h"

int64_t machine_memory_bytes() { return (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize(); }

// A missing file, or the word "max", is no limit. Two numbers are a quota and its period, which
// give whole cores, rounded up.
static int64_t read_limit(const char *path) {
    char text[64] = "", *end = text;
    FILE *file = fopen(path, "re");
    if (!file) return INT64_MAX;
    int64_t limit = fgets(text, sizeof text, file) ? strtoll(text, &end, 10) : 0;
    int64_t period = strtoll(end, nullptr, 10);
    fclose(file);
    if (limit <= 0) return INT64_MAX;
    return period > 0 ? (limit + period - 1) / period : limit;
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
static int64_t group_limit(char *line, const char *file, const char *old_memory_file) {
    line[strcspn(line, "\n")] = '\0';
    if (strncmp(line, "0::", 3) == 0) return lowest_limit("/sys/fs/cgroup", line + 3, file);
    char *controller = strstr(line, ":memory:");
    if (!controller || !old_memory_file) return INT64_MAX;
    return lowest_limit("/sys/fs/cgroup/memory", controller + strlen(":memory:"), old_memory_file);
}

static int64_t within_groups(int64_t amount, const char *file, const char *old_memory_file) {
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return amount;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        int64_t limit = group_limit(line, file, old_memory_file);
        amount = MIN(amount, limit);
    }
    fclose(groups);
    return amount;
}

int64_t machine_usable_cores() {
    cpu_set_t allowed;
    bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return within_groups(is_known ? CPU_COUNT(&allowed) : CPU_SETSIZE, "cpu.max", nullptr);
}

int64_t machine_address_bytes() {
    struct rlimit all, data;
    getrlimit(RLIMIT_AS, &all);
    getrlimit(RLIMIT_DATA, &data);
    return (int64_t)MIN(MIN(all.rlim_cur, data.rlim_cur), (rlim_t)INT64_MAX);
}

// Stacks and the allocator's regions take addresses long before they take memory.
int64_t machine_usable_memory_bytes() {
    constexpr int64_t STACK_BYTES = 8 << 20;
    constexpr int64_t OTHER_THREADS = 16; // Beside the workers, with the libraries as a few more.
    int64_t bytes = machine_memory_bytes(), addresses = machine_address_bytes();
    int64_t stacks = (machine_usable_cores() + OTHER_THREADS) * STACK_BYTES;
    int64_t for_heap = MAX(addresses - stacks, addresses / 4);
    return within_groups(MIN(bytes, for_heap / 2), "memory.max", "memory.limit_in_bytes");
}
