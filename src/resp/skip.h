// Finds where one reply ends and the next begins.
#pragma once
#include "base/slice.h"

// The size of the value that `replies` starts with. They are our own, and whole.
size_t resp_value_size(Slice replies);
