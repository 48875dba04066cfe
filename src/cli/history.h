// The lines typed at the prompt, kept in ~/.ondolcli_history or where ONDOLCLI_HISTFILE says.
#pragma once
#include <histedit.h>

History *history_open();

// Adds a line, here and in the file, which other clients may be adding to as well.
void history_keep(History *lines, const char *line);
