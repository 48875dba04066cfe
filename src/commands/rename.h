// `rename-command`. A new name exists only at the door: the table, the log, replicas and ACL rules
// know each command by its own name, so that stored data never depends on a configuration.
//
// Threads: Renames are declared before the command table is made, and never change afterwards.
#pragma once
#include "base/buffer.h"
#include "commands/command.h"

// An empty new name takes the command away from clients.
bool rename_declare(Slice name, Slice new_name, Buffer *error);

// The name that clients must use for a top-level command, or null if it has not been renamed.
const char *rename_new_name(const char *own_name);
const char *rename_own_name(Slice new_name); // Null if nothing has been given that name.

bool rename_is_removed(const Command *command);

// Whether `name`, by which a row with CMD_RENAMED was found, is the one that clients must use.
bool rename_allows(const Command *command, Slice name);
