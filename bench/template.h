// Commands encoded once as RESP, with fixed-width numeric fields that are rewritten in place.
//
// A command is a line of words separated by spaces. Inside a word:
//   <text:N>        is N letters, the same in every repetition;
//   <EXPRESSION:N>  is a number, zero-padded to N digits. An expression joins operands with
//                   + * / and %, strictly from left to right. An operand is a number, `seq` (the
//                   repetition's ordinal), `rand(N)` (uniform below N) or `prev` (the field
//                   before).
//
// Errors: a malformed command, or a number wider than its field, ends the program with a message.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct Template Template;

// What changes from one repetition to the next.
typedef struct {
    uint64_t ordinal;
    uint64_t random_state;
} Cursor;

Template *template_new(char *const commands[], size_t count);
void template_free(Template *template);
size_t template_commands(const Template *template); // In one repetition.
size_t template_size(const Template *template);     // Bytes in one repetition.

// Returns `repetitions` copies, back to back and not yet patched, for the caller to free().
char *template_copies(const Template *template, size_t repetitions);

// Rewrites the fields of the first `repetitions` copies and advances the cursor past them.
void template_patch(const Template *template, char *copies, size_t repetitions, Cursor *cursor);
