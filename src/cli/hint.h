// What may be typed next on a line, going by the catalog.
#pragma once
#include "base/words.h"

// Appends the arguments that the words still lack, each after a space.
// Nothing, if the words do not fit their command.
void hint_arguments(const Slice *words, size_t count, Buffer *out);

// Appends, each with a zero byte after it, the ways to finish `start` when it follows the words.
void hint_completions(const Slice *words, size_t count, Slice start, Buffer *out);
