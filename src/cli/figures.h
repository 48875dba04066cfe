// Numbers for people to read.
#pragma once
#include "base/number.h"

// The results point into `digits`.
const char *figure_count(Digits *digits, int64_t count); // "1,234,567"
const char *figure_bytes(Digits *digits, int64_t bytes); // "1.2 MiB"
