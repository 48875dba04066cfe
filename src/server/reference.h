// The reference pages docs/commands.md and docs/settings.md, printed from the tables.
#pragma once

void reference_print_commands();
void reference_print_settings();

// What the client knows of the tables, as C that defines the arrays of cli/catalog.h.
void reference_print_catalog();
