// The names of files. A Path is a plain value, so nothing here has to be freed.
#pragma once
#include <limits.h>

#include "base/macros.h"

typedef struct Path {
    char text[PATH_MAX];
} Path;

Path path_format(const char *format, ...) PRINTF_LIKE(1, 2);
Path path_folder(const char *path);
Path path_absolute(const char *path);    // For messages.
const char *path_name(const char *path); // What follows the last slash.

bool path_ends_with(const char *path, const char *end);

// A free name beside `path` for something that is being set aside: "PATH.LABEL-TIME".
Path path_aside(const char *path, const char *label);
