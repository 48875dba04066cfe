// CONFIG REWRITE: makes the configuration file give the settings that the server has now.
// Comments, order, line endings and the lines that are right already stay as they are.
//
// Threads: Under the exclusive gate.
#pragma once
#include "base/buffer.h"

struct Server;

// Replaces the file in one step, or leaves it as it was.
[[nodiscard]] bool config_rewrite(const struct Server *server, Buffer *error);
