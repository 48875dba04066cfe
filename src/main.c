#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/setting.h"
#include "base/version.h"
#include "persist/check.h"
#include "server/config_file.h"
#include "server/reference.h"
#include "server/server.h"
#include "server/service.h"

static const char usage[] =
    "Usage: ondol-server [redis.conf] [--name value ...]\n"
    "       ondol-server --check FILE_OR_FOLDER [--repair]\n"
    "\n"
    "Settings come from the file (- for standard input) and then from the options.\n"
    "Every setting is also an option. The usual ones:\n"
    "\n"
    "  --port N            the TCP port (6379)\n"
    "  --bind ADDRESS ...  the addresses to listen on (loopback only)\n"
    "  --unixsocket PATH   also listen on a Unix socket\n"
    "  --dir FOLDER        where the data files are (the current folder)\n"
    "  --appendonly no     keep no log of the writes (it is on)\n"
    "  --threads N         how many workers run commands (one for each usable core)\n"
    "  --include FILE      read more settings from a file\n"
    "  --help settings     list them all; likewise --help commands\n"
    "  --version\n";

static bool is_flag(const char *word, const char *short_form, const char *long_form) {
    return strcmp(word, short_form) == 0 || strcmp(word, long_form) == 0;
}

static int serve(const char *config_path) {
    Server *server = log_start() && service_begin() ? server_start(config_path) : nullptr;
    if (!server) return EXIT_FAILURE;
    service_ready();
    server_wait(server);
    service_end();
#ifdef NDEBUG
    // Freeing every key would only delay the exit. Other builds do it, so that leaks show.
    exit(EXIT_SUCCESS);
#endif
    server_free(server);
    return EXIT_SUCCESS;
}

static int check(char *const *words, int count) {
    bool repairs = count == 2 && strcmp(words[1], "--repair") == 0;
    if (count == 1 + repairs) return check_path(words[0], repairs) ? EXIT_SUCCESS : EXIT_FAILURE;
    fputs(usage, stderr);
    return EXIT_FAILURE;
}

static int help(const char *topic) {
    if (strcmp(topic, "settings") == 0) reference_print_settings();
    else if (strcmp(topic, "commands") == 0) reference_print_commands();
    else if (strcmp(topic, "catalog") == 0) reference_print_catalog();
    else fputs(usage, stdout);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    const char *first = argc > 1 ? argv[1] : "--";
    if (is_flag(first, "-h", "--help")) return help(argc > 2 ? argv[2] : "");
    if (is_flag(first, "-v", "--version"))
        return printf("Ondol server v=%s redis_version=%s\n", ONDOL_VERSION, REDIS_VERSION) < 0;

    settings_reset();
    if (strcmp(first, "--check") == 0) return check(argv + 2, argc - 2);
    bool has_file = strncmp(first, "--", 2) != 0;
    char *config_path = has_file ? realpath(first, nullptr) : nullptr; // Before `dir` takes effect.
    bool configured = (!has_file || config_load_file(first)) &&
                      config_load_options(argv + 1 + has_file, argc - 1 - has_file);
    int status = configured ? serve(config_path) : EXIT_FAILURE;
    free(config_path);
    return status;
}
