// Reads lines at a terminal through libedit, with history, completion and hints. While it waits, it
// prints above the line whatever the server sends unasked.
#pragma once
#include "cli/conversation.h"

typedef struct Editor Editor;

Editor *editor_new(Conversation *conversation);
void editor_free(Editor *editor);

// False at the end of the input, or after Ctrl-C on an empty line. Ctrl-C on another line drops it.
// The line lasts until the next is read.
bool editor_read(Editor *editor, Slice *line);
void editor_remember(Editor *editor, Slice line);
