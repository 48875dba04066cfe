// Makes up inline commands from the `syntax` of the command table's rows, with boundary values.
#pragma once
#include "commands/command.h"
#include "fuzz.h"

// Appends a line for a command that an instance allows, or a few lines for a transaction or a
// lease. They are mostly of `group` and about `key`.
void generate_command(Rng *rng, const char *group, const char *key, Buffer *out);
