// Explains commands from the catalog.
#pragma once
#include "base/buffer.h"
#include "cli/catalog.h"

// `help`, `help COMMAND [SUBCOMMAND]` or `help @GROUP`; the words are those after `help`.
bool help_print(const Slice *words, size_t count); // False if there is no such topic.

// Names the command that an unknown one may have meant, if there is one.
void help_suggest(const Slice *words, size_t count);
