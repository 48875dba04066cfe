// Checking UTF-8. Overlong forms, surrogates and codes past U+10FFFF are invalid.
#pragma once
#include "base/slice.h"

// The size of the character of two to four bytes at the start of `text`, or 0 if it is none.
size_t utf8_size(Slice text);

bool utf8_is_valid(Slice text);
