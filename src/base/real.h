// Doubles as text, as Redis reads and prints them.
#pragma once
#include "base/number.h"

// Accepts infinities. Refuses NaN, surrounding spaces and values out of range.
bool slice_to_double(Slice text, double *value);

// The shortest text that reads back as `value`. The result points into `digits`.
Slice slice_from_double(Digits *digits, double value);
