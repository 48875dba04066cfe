// The reference pages docs/commands.md and docs/settings.md, printed from the tables.
#pragma once

void reference_print_commands();
void reference_print_settings();
