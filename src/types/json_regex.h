// The regular expressions of JSONPath's `=~`, by PCRE2, with their work counted.
//
// Threads: A JsonRegex has one user at a time.
#pragma once
#include <stdint.h>

#include "base/slice.h"

typedef struct JsonRegex JsonRegex;

JsonRegex *json_regex_new(Slice pattern); // Null if the pattern is invalid.
void json_regex_free(JsonRegex *regex);   // Accepts null.

// Whether the pattern occurs in `text`, which is UTF-8. Its work is taken from `*steps_left`; if
// that or its memory runs out, `*steps_left` is negative and the result means nothing.
bool json_regex_search(JsonRegex *regex, Slice text, int64_t *steps_left);
