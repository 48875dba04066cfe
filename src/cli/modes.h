// The things that the client can be started to do. Each returns whether it succeeded.
#pragma once
#include "cli/link.h"

bool run_arguments(ServerLink *link); // The command on the command line, or --eval.
bool run_input(ServerLink *link);     // The commands on standard input, one at a time.
bool run_shell(ServerLink *link);     // The prompt.
bool run_pipe(ServerLink *link);
bool run_scan(ServerLink *link);
bool run_bigkeys(ServerLink *link); // Also --memkeys.
bool run_stat(ServerLink *link);
