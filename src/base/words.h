// Splits a line into words as redis-cli, inline commands and configuration files do: at spaces,
// except inside "double quotes", which know \n, \r, \t, \b, \a and \xHH, or 'single quotes'.
#pragma once
#include "base/buffer.h"
#include "base/vector.h"

typedef VECTOR(Slice) Slices;

// Appends the words to `words`; false if a quote is left open or is not followed by a space.
// Plain words point into `line` and quoted ones into `unquoted`, which grows once at most, before
// the first of them, and not at all if it has room for line.size more bytes.
bool words_split(Slice line, Slices *words, Buffer *unquoted);

// Appends a word so that words_split gives it back, in double quotes only if it needs them.
void words_quote(Slice word, Buffer *out);
void words_quote_always(Slice word, Buffer *out);
void words_escape(Slice text, Buffer *out); // What stands between the quotes.
