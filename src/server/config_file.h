// Settings from a configuration file and from the command line, as redis-server takes them.
#pragma once
#include <stdbool.h>

// Each returns false after printing, on standard error, where the first mistake is and what it is.
bool config_load_file(const char *path);                 // "-" is standard input.
bool config_load_options(char *const *words, int count); // "--name", "value", ...
