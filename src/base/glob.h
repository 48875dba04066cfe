// Redis's patterns: `*` is any run of bytes, `?` any byte, `[a-c_]` or `[^a-c_]` one byte in or out
// of a set, and `\` makes the next byte ordinary.
//
// No pattern is invalid. As in Redis, an unclosed set runs to the end of the pattern, a range may
// be written backwards or end in `]`, and a final `\` stands for itself.
//
// Matching takes no memory, and at worst the product of the two sizes in time.
#pragma once
#include "base/slice.h"

bool glob_match(Slice pattern, Slice text);
bool glob_match_nocase(Slice pattern, Slice text); // Ignores the case of ASCII letters.
