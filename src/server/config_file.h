// Settings from a configuration file and from the command line, as redis-server takes them.
#pragma once
#include "base/words.h"

// Each returns false after printing, on standard error, where the first mistake is and what it is.
bool config_load_file(const char *path);                 // "-" is standard input.
bool config_load_options(char *const *words, int count); // "--name", "value", ...

// As words_split, for a line of such a file. A comment has no words.
bool config_split_line(Slice line, Slices *words, Buffer *unquoted);
