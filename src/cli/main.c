#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/modes.h"

static bool run(ServerLink *link) {
    const Options *options = link->options;
    switch (options->mode) {
    case MODE_PIPE: return run_pipe(link);
    case MODE_SCAN: return run_scan(link);
    case MODE_BIGKEYS:
    case MODE_MEMKEYS: return run_bigkeys(link);
    case MODE_STAT: return run_stat(link);
    case MODE_COMMANDS: break;
    }
    if (options->word_count > 0 || options->script_path) return run_arguments(link);
    return isatty(STDIN_FILENO) ? run_shell(link) : run_input(link);
}

int main(int argc, char **argv) {
    // Whatever the environment says: containers and remote shells often name no locale at all.
    setlocale(LC_CTYPE, "C.UTF-8");
    Options options;
    options_parse(&options, argc, argv);
    // It asks at the terminal, and so leaves standard input to the commands.
    if (options.asks_password) options.password = getpass("Password: ");
    if (options.user && !options.password) return EXIT_FAILURE;
    ServerLink link;
    link_init(&link, &options);
    bool succeeded = run(&link);
    console_flush();
    console_erase_status();
    link_free(&link);
    options_free(&options);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
