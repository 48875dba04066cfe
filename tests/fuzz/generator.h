// Makes up inline commands from the `syntax` of the command table's rows, with boundary values.
#pragma once
#include "commands/command.h"
#include "fuzz.h"

// Appends one line, for a command that an instance allows. It is mostly of `group` and about `key`.
void generate_command(Rng *rng, const char *group, const char *key, Buffer *out);
