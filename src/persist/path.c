#include "persist/path.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

// A path that does not fit becomes one name too long to open: cut short, it could be another
// file's.
Path path_format(const char *format, ...) {
    Path path;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (size >= (int)sizeof path.text) memset(path.text, '?', sizeof path.text - 1);
    return path;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

Path path_folder(const char *path) {
    int size = (int)(path_name(path) - path);
    return size ? path_format("%.*s", MAX(size - 1, 1), path) : path_format(".");
}

Path path_absolute(const char *path) {
    Path folder;
    if (path[0] == '/' || !getcwd(folder.text, sizeof folder.text)) return path_format("%s", path);
    return path_format("%s%s%s", folder.text, path[0] ? "/" : "", path);
}

bool path_ends_with(const char *path, const char *end) {
    return strlen(path) >= strlen(end) && strcmp(path + strlen(path) - strlen(end), end) == 0;
}

Path path_aside(const char *path, const char *label) {
    for (int64_t time_s = clock_unix_ms() / 1000;; time_s++) {
        Path aside = path_format("%s.%s-%" PRId64, path, label, time_s);
        if (access(aside.text, F_OK) != 0) return aside;
    }
}
