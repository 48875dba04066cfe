// Changes to whole databases.
#pragma once
#include "commands/executor.h"

// Empties a database at once, under the exclusive gate. Its memory is freed in the background.
void database_flush(Executor *executor, uint32_t db);
