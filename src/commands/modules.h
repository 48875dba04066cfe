// What Redis has as modules and Ondol has built in. Clients look for them by name and version.
#pragma once
#include "commands/call.h"

Replied reply_modules(Call *call); // As in MODULE LIST and HELLO.
bool module_has_command(Slice module, const Command *command);
