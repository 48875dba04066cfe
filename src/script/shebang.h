// The first line of a script or library, such as "#!lua flags=no-writes" or "#!lua name=queue".
// Each function that fails appends the reason to `error`.
#pragma once
#include "base/buffer.h"

// The names of the SCRIPT_ flags that can be declared, lowest first, ending in null.
extern const char *const script_flag_names[];

bool script_flag_add(Slice name, unsigned *flags); // False if there is none such.

// `code` keeps the line break, so that line numbers stay right.
bool shebang_read_script(Slice text, Slice *code, unsigned *flags, Buffer *error);
bool shebang_read_library(Slice text, Slice *code, Buffer *name, Buffer *error);
