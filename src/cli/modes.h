// The things that the client can be started to do. Each returns whether it succeeded.
#pragma once
#include "cli/link.h"

bool run_arguments(Link *link); // The command on the command line, or --eval.
bool run_input(Link *link);     // The commands on standard input, one at a time.
bool run_shell(Link *link);     // The prompt.
bool run_pipe(Link *link);
bool run_scan(Link *link);
bool run_bigkeys(Link *link); // Also --memkeys.
bool run_stat(Link *link);
