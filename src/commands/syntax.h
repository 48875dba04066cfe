// A row's `syntax` as a tree, for COMMAND DOCS.
//
//   choice   = sequence { "|" sequence }
//   sequence = item { item }
//   item     = ( name | TOKEN | "[" choice "]" | "<" choice ">" ) [ "..." ]
//
// A word with no lower-case letter is a token, to be sent as it stands. Square brackets make an
// item optional, and the dots repeat the one item before them.
//
// Ownership: The slices point into the text that was parsed.
#pragma once
#include "base/slice.h"
#include "base/vector.h"

typedef enum { ARGUMENT_VALUE, ARGUMENT_TOKEN, ARGUMENT_CHOICE, ARGUMENT_BLOCK } ArgumentKind;

constexpr int ARGUMENT_OPTIONAL = 1 << 0;
constexpr int ARGUMENT_REPEATS = 1 << 1;
constexpr int ARGUMENT_REPEATS_TOKEN = 1 << 2;

typedef VECTOR(struct Argument) Arguments;

typedef struct Argument {
    ArgumentKind kind;
    unsigned flags;
    Slice name;
    Slice token;     // What is sent before it, if anything; for ARGUMENT_TOKEN, all there is.
    Arguments parts; // Of a choice or a block.
} Argument;

// Returns false if the text is malformed. Either way, `arguments` must be freed.
bool syntax_parse(const char *text, Arguments *arguments);
void arguments_free(Arguments *arguments);
