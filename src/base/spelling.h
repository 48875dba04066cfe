// For suggesting what a mistyped name may have meant.
#pragma once
#include "base/slice.h"

// How many letters must be added, dropped or replaced to turn `typed`, in any case, into `name`,
// which is in lower case. Only the first 64 bytes of `typed` count.
size_t spelling_distance(Slice typed, const char *name);
